"""An immutable model at one training step, with everything that generation and scoring need."""

from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite

import numpy as np

from engine.errors import UserError
from engine.form import Form
from engine.layout import Layout
from engine.model.architecture import Architecture, FloatArray, Weights
from engine.model.inference import InferenceModel
from engine.model.line_count_prior import LineCountPrior
from engine.model.provenance import Provenance
from engine.tokens import Tokenizer, get_boundary_token, get_voice_id

VoiceMix = tuple[tuple[str, float], ...]  # (name, weight) pairs; empty selects no voice


@dataclass(frozen=True, eq=False)
class Snapshot:
    architecture: Architecture
    weights: Weights
    tokenizer: Tokenizer
    voices: tuple[str, ...] = ()  # names of the sources that have a conditioning embedding
    layout: Layout = Layout.PROSE
    step: int = 0
    speakers: tuple[str, ...] = ()  # only for `Layout.CONVERSATION`
    max_item_tokens: int = 0  # length of the longest item in the training text
    line_count_prior: LineCountPrior | None = None  # only for `Layout.ITEMS`
    provenance: Provenance = field(default_factory=Provenance)
    form: Form = field(default_factory=Form)  # which generation keeps to; scoring ignores it

    def __post_init__(self) -> None:
        for weight in self.weights.values():
            weight.flags.writeable = False

    def __repr__(self) -> str:
        return f"Snapshot({self.architecture}, step={self.step})"

    @cached_property
    def inference_model(self) -> InferenceModel:
        return InferenceModel(self.architecture, self.weights, self.line_count_prior)

    @cached_property
    def boundary_id(self) -> int:
        """The token that precedes every sequence and ends an item."""
        return get_boundary_token(self.tokenizer, self.layout)

    @property
    def voice_embeddings(self) -> FloatArray:
        """[1 + voices, embedding]. Row 0 is used when no voice is selected."""
        return self.weights.get("voices", np.zeros((1, self.architecture.embedding), np.float32))

    def embed_voices(self, voice_mix: VoiceMix) -> FloatArray:
        """Return the weighted mean of the embeddings of the voices in `voice_mix`."""
        voice_weights = np.zeros(len(self.voice_embeddings))
        for name, weight in voice_mix:
            if not (voice_id := get_voice_id(self.voices, name)):
                hint = (
                    f"Its voices are {', '.join(self.voices)}." if self.voices else "It has none."
                )
                raise UserError(f"This model has no voice called {name!r}. {hint}")
            if not isfinite(weight) or weight < 0:
                raise UserError(
                    f"The weight of the voice {name!r} must be 0 or more, not {weight}."
                )
            voice_weights[voice_id] += weight
        if not voice_weights.any():
            voice_weights[0] = 1
        return np.asarray((voice_weights / voice_weights.sum()) @ self.voice_embeddings, np.float32)
