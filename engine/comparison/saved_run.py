"""A run's settings and metrics, as read from its model file."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import Literal, Self

import msgspec

from engine.errors import UserError
from engine.sanitize import sanitize_label
from engine.store import Model, ModelCard, get_learning_curve, load_model
from engine.store.records import Scalar
from engine.training import Plan
from engine.training.schedule import Counters


@dataclass(frozen=True)
class RunLength:
    """The requested length of a run, in the unit in which it was requested."""

    amount: float
    unit: Literal["seconds", "steps", "epochs"]

    def __str__(self) -> str:
        return f"{self.amount:,.10g} {self.unit[:-1] if self.amount == 1 else self.unit}"


@dataclass(frozen=True)
class RunMetrics:
    """The results of a run. The field names are keys of the JSON and CSV output."""

    valid_bits_per_character: float | None
    test_bits_per_character: float | None
    baseline_bits_per_character: float | None
    valid_perplexity: float | None
    parameters: int
    steps: int
    epochs_trained: float | None
    seconds: float
    unknown_share: float | None  # the fraction of a word model's validation tokens
    legacy_perplexity: bool  # its perplexity counts unknown words, as older word models did


@dataclass(frozen=True, eq=False)
class SavedRun:
    name: str
    model: Model
    counters: Counters | None  # None for an exported copy, which has no checkpoint

    @classmethod
    def from_model(cls, name: str, model: Model) -> Self:
        """Drop the checkpoint's arrays, which are several times the size of the weights."""
        checkpoint = model.checkpoint
        try:
            counters = msgspec.convert(checkpoint.counters, Counters) if checkpoint else None
        except msgspec.ValidationError as error:
            raise UserError(f"The checkpoint of {name} is damaged: {error}.") from error
        return cls(sanitize_label(name), replace(model, checkpoint=None), counters)

    @property
    def card(self) -> ModelCard:
        return self.model.card

    @property
    def plan(self) -> dict[str, Scalar]:
        """The flat plan. A missing value gets its default, which disables its feature."""
        return Plan().to_flat() | self.card.plan

    @property
    def is_extended(self) -> bool:
        """Whether the run got a new time budget when it was resumed."""
        return bool(self.counters and self.counters.phase_step)

    @property
    def length(self) -> RunLength | None:
        counters = self.counters
        if counters is None:
            return None
        if counters.budget:
            return RunLength(round(counters.phase_seconds, 1) + counters.budget, "seconds")
        epochs = self.plan["epochs"]
        for point in self.model.history.points[-1:]:
            if point.epoch and not isinstance(epochs, str):
                steps_per_epoch = round(point.step / point.epoch)
                if ceil(epochs * steps_per_epoch) == counters.last_step:
                    return RunLength(epochs, "epochs")
        return RunLength(counters.last_step, "steps")

    @property
    def unscored_features(self) -> str:
        """The features of the text that the bits per character exclude; empty if none."""
        if self.card.level != "word":
            return ""
        raw = getattr(self.model.snapshot.tokenizer, "raw", False)
        return "spacing" if raw else "capitals and spacing"

    @property
    def metrics(self) -> RunMetrics:
        card, history = self.card, self.model.history
        return RunMetrics(
            card.valid_bits_per_character,
            card.test.bits_per_character if card.test else None,
            get_learning_curve(card, history).baseline_bits_per_character,
            card.valid_perplexity,
            card.parameters,
            card.steps,
            history.points[-1].epoch if history.points else None,
            card.seconds,
            card.unknown_share if card.level == "word" else None,
            card.legacy_perplexity,
        )


def load_runs(paths: Sequence[Path]) -> list[SavedRun]:
    """Load `paths`. A run is named after its file's stem, so reports reveal no directory names."""
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise UserError(f"{path.stem} is given twice.")
    names = make_names_unique(sanitize_label(path.stem) for path in paths)
    return [
        SavedRun.from_model(name, load_model(path, checkpoint=True))
        for name, path in zip(names, paths, strict=True)
    ]


def make_names_unique(names: Iterable[str]) -> list[str]:
    """Return `names` with a number after each duplicate: "poems", "poems (2)"."""
    unique_names: list[str] = []
    for name in names:
        candidates = (name, *(f"{name} ({number + 2})" for number in range(len(unique_names))))
        unique_names.append(
            next(candidate for candidate in candidates if candidate not in unique_names)
        )
    return unique_names
