"""The events that a `Run` yields."""

from dataclasses import dataclass
from pathlib import Path

from engine.model import Snapshot
from engine.store import EvaluationPoint, History, Model, ModelCard, SampleSet


@dataclass(frozen=True)
class Preparing:
    """Work other than training steps has begun."""

    doing: str  # its description, such as "Tokenizing"


@dataclass(frozen=True)
class Started:
    card: ModelCard  # with the plan and the device
    history: History  # not empty when a run is resumed
    path: Path


@dataclass(frozen=True)
class Progress:
    fraction: float  # of the run that is done, from 0 to 1
    step: int
    epoch: float
    seconds: float
    seconds_left: float | None
    tokens_per_second: float
    paused: bool = False


@dataclass(frozen=True)
class Evaluated:
    point: EvaluationPoint
    card: ModelCard
    history: History  # with this point, its samples, and the baseline once known


@dataclass(frozen=True)
class Sampled:
    """A preset's samples, after an epoch or at the end."""

    stage: SampleSet
    point: EvaluationPoint


@dataclass(frozen=True)
class Published:
    """The current weights, about once a second, for generating text during the run."""

    snapshot: Snapshot


@dataclass(frozen=True)
class Notice:
    """A warning, after which the run continues."""

    text: str


@dataclass(frozen=True)
class Finished:
    """The last event, however the run ended: `model.card.status` tells how."""

    model: Model
    path: Path | None  # None if it could not be saved; `model` can still be exported


Event = Preparing | Started | Progress | Evaluated | Sampled | Published | Notice | Finished
