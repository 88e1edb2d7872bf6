"""The model snapshot, its NumPy forward pass, and scoring."""

from engine.model.architecture import Architecture, FloatArray, Weights
from engine.model.scoring import Score, compute_perplexity, score_sequences
from engine.model.snapshot import Snapshot, VoiceMix
