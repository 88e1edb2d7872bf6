"""The records that a model file stores. Their field names are part of the file format."""

from dataclasses import dataclass, field
from datetime import datetime
from math import log
from typing import Literal

from engine.corpus import CorpusOptions
from engine.layout import Layout
from engine.model import Architecture, FloatArray, Score, Snapshot, compute_perplexity
from engine.model.line_count_prior import LineCountPrior
from engine.model.provenance import Provenance
from engine.tokens import Level

Scalar = bool | int | float | str

# "running" in a file that is not locked means that the process crashed; "interrupted" means that
# the user quit.
Status = Literal["running", "interrupted", "stopped", "finished", "overfit", "diverged"]

_OVERFIT_LOSS_RATIO = 1.02  # of the validation loss to the best one


@dataclass(frozen=True)
class EvaluationPoint:
    """The losses on fixed samples of the training and validation text, at one step."""

    step: int
    seconds: float
    epoch: float
    train_loss: float
    valid_loss: float | None
    # None before format version 3. `get_learning_curve` then derives them from the losses.
    train_bits_per_character: float | None = None
    valid_bits_per_character: float | None = None

    def is_overfit_since(self, best: EvaluationPoint) -> bool:
        """Return True if, since `best`, the training loss fell and the validation loss rose."""
        if self.valid_loss is None or best.valid_loss is None:
            return False
        has_valid_loss_risen = self.valid_loss > best.valid_loss * _OVERFIT_LOSS_RATIO
        return has_valid_loss_risen and self.train_loss < best.train_loss


@dataclass(frozen=True)
class Sample:
    prompt: str
    temperature: float
    text: str  # the continuation of `prompt`; for a list model, complete items, one per line


@dataclass(frozen=True)
class SampleSet:
    """The samples that the model generated at one training step."""

    step: int
    samples: tuple[Sample, ...]
    title: str = ""  # such as "epoch 3" for a preset's samples; empty for the time-lapse

    @property
    def text(self) -> str:
        return self.samples[0].prompt + self.samples[0].text


@dataclass(frozen=True)
class Baseline:
    """The n-gram model's validation loss, on the evaluation sample and on the full split."""

    sample_loss: float
    loss: float
    sample_bits_per_character: float | None = None  # None before format version 3
    bits_per_character: float | None = None


@dataclass(frozen=True)
class History:
    points: tuple[EvaluationPoint, ...] = ()
    stages: tuple[SampleSet, ...] = ()
    baseline: Baseline | None = None


@dataclass(frozen=True)
class ModelCard:
    """The summary of a run. It is in the file's header, so listing models reads no tensors."""

    corpus: str  # the corpus's name
    corpus_digest: str
    held_out_digest: str
    level: Level
    parameters: int  # the number of weights
    created: datetime
    train_tokens: int = 0
    valid_tokens: int = 0
    valid_characters: int = 0
    unknown_share: float = 0.0  # the fraction of the validation tokens that are unknown
    reading: CorpusOptions = field(default_factory=CorpusOptions)
    plan: dict[str, Scalar] = field(default_factory=dict)  # see `Plan.to_flat`
    preset: str | None = None
    started_from: str | None = None  # the name of a fine-tune's base model
    started_voice: str = ""  # the base model's voice that was fine-tuned
    device: str = ""
    seed: int = 0
    status: Status = "running"
    steps: int = 0
    seconds: float = 0.0
    tokens_seen: int = 0
    best: EvaluationPoint | None = None  # the evaluation of the saved weights
    # The three scores are set when a run ends. `train` is measured on a sample.
    train: Score | None = None
    valid: Score | None = None
    test: Score | None = None
    sample: str = ""
    # Set by the loader for a word model from before format version 3, whose losses count unknown
    # words. Resuming the run scores it again.
    legacy_perplexity: bool = False

    @property
    def unfinished(self) -> bool:
        return self.status in ("running", "interrupted", "stopped")

    @property
    def valid_loss(self) -> float | None:
        """The saved weights' loss: on the full split once the run has ended, else on the sample."""
        return self.valid.loss if self.valid else self.best.valid_loss if self.best else None

    @property
    def valid_perplexity(self) -> float | None:
        return None if self.valid_loss is None else compute_perplexity(self.valid_loss)

    @property
    def valid_bits_per_character(self) -> float | None:
        """The bits per character on the same text as `valid_loss`."""
        if self.valid:
            measured = self.valid.bits_per_character
        else:
            measured = self.best.valid_bits_per_character if self.best else None
        return measured or self.convert_loss_to_bits(self.valid_loss)

    def convert_loss_to_bits(self, loss: float | None) -> float | None:
        """Convert `loss` from nats per token to bits per character. It must count every token."""
        if loss is None or not self.valid_characters:
            return None
        return loss / log(2) * self.valid_tokens / self.valid_characters


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The state needed to resume a run exactly. Only `engine.training` interprets it."""

    counters: dict[str, Scalar | None]
    arrays: dict[
        str, FloatArray
    ]  # the latest weights, the optimizer's moments, the recurrent state
    fallback: Snapshot | None = None  # the best weights from before a finished run was extended


@dataclass(frozen=True, eq=False)
class Model:
    snapshot: Snapshot  # the best weights
    card: ModelCard
    history: History = field(default_factory=History)
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class ModelHeader:
    """The JSON in a model file's metadata. docs/model-file.md describes the fields."""

    card: ModelCard
    architecture: Architecture
    voices: tuple[str, ...]
    layout: Layout
    position: dict[str, Scalar | None] | None  # `Checkpoint.counters`
    fallback_step: int | None = None  # of `Checkpoint.fallback`; None in format version 1
    speakers: tuple[str, ...] = ()
    endings: LineCountPrior | None = None
    longest_item: int = 0  # `Snapshot.max_item_tokens`
    provenance: Provenance | None = None  # None before format version 3
