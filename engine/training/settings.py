"""The user's settings for a run, and the presets. The planner chooses every unset value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from math import inf
from typing import Any, Literal

import msgspec

from engine.corpus import CorpusOptions
from engine.errors import UserError, suggest_name
from engine.files import ASSETS_DIRECTORY
from engine.store.records import Scalar
from engine.tokens import Level
from engine.training.planning.plan import parse_plan_value

DeviceChoice = Literal["auto", "cpu", "gpu"]

DEFAULT_SECONDS = 60.0
_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1, "": 1}
_DURATION_TERM = r"(\d+(?:\.\d+)?)\s*(?:(h)(?:ours?)?|(m)(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$)\s*"

# docs/training.md has the measurements.
LEVEL_ADVICE: dict[Level, str] = {
    "char": "Learns most from a small text, such as 50 KB, and from lists.",
    "subword": "Learns more than characters from several MB of text.",
    "word": "Never misspells, but cannot invent words. Needs a large text.",
}


@dataclass(frozen=True)
class SampleSpec:
    """How to generate one sample during a run."""

    temperature: float
    length: int | None = None  # tokens; None for half a paragraph
    prompt: str | None = None  # None for the run's own prompt


@dataclass(frozen=True)
class Preset:
    description: str
    level: Level
    plan: dict[str, Scalar] = field(default_factory=dict)  # by the names that `--set` takes
    split: tuple[float, float, float] | None = None
    each_epoch: tuple[SampleSpec, ...] = ()
    at_end: tuple[SampleSpec, ...] = ()


@cache
def load_presets() -> dict[str, Preset]:
    """Return the presets in `assets/presets`, by name."""
    files = sorted((ASSETS_DIRECTORY / "presets").glob("*.toml"))
    return {file.stem: msgspec.toml.decode(file.read_bytes(), type=Preset) for file in files}


def find_preset(name: str) -> Preset:
    if name not in load_presets():
        raise UserError(f"There is no preset called {name!r}. {suggest_name(name, load_presets())}")
    return load_presets()[name]


@dataclass(frozen=True)
class Settings:
    level: Level | None = None  # None: the preset's or the starting model's, else characters
    seconds: float | None = None  # at most one of these three; with none, a preset runs all epochs
    steps: int | None = None
    epochs: float | None = None
    preset: str | None = None
    start_from: str | None = None  # a model to fine-tune; None decides by the corpus
    scratch: bool = False  # never start from the starter model
    # Overrides of the plan, by the names that `--set` takes.
    values: Mapping[str, Scalar] = field(default_factory=dict)
    device: DeviceChoice = "auto"
    seed: int | None = None
    prompt: str = ""  # of the sample that each evaluation generates
    reading: CorpusOptions = field(default_factory=CorpusOptions)  # how the corpus was loaded
    name: str = ""  # the basis of the model's name in the library; by default the corpus's name

    def __post_init__(self) -> None:
        budgets = [limit for limit in (self.seconds, self.steps, self.epochs) if limit is not None]
        if len(budgets) > 1:
            raise UserError("Give only one of a time, a number of steps and a number of epochs.")
        if not all(0 < budget < inf for budget in budgets):
            raise UserError(f"The time, steps or epochs must be more than 0, not {budgets[0]:g}.")
        if self.scratch and self.start_from:
            raise UserError("A run starts either from scratch or from a model, not both.")
        self.get_overrides()  # validates `preset` and `values`

    @property
    def budget_seconds(self) -> float | None:
        """The time limit, or None if the run's length does not depend on the clock."""
        needs_default = not (self.steps or self.epochs or self.preset)
        return self.seconds or (DEFAULT_SECONDS if needs_default else None)

    @property
    def scratch_level(self) -> Level:
        """The level of a run that starts from scratch."""
        return self.level or (find_preset(self.preset).level if self.preset else "char")

    def get_overrides(self) -> dict[str, Any]:
        """Return the plan's values that the user or the preset fixes, by their `--set` names."""
        values = {**(find_preset(self.preset).plan if self.preset else {}), **self.values}
        if self.epochs:
            values["epochs"] = self.epochs
        return {name: parse_plan_value(name, value) for name, value in values.items()}

    def get_corpus_options(self) -> CorpusOptions:
        """Return `reading`, with the preset's split if it has none."""
        split = self.reading.split or (find_preset(self.preset).split if self.preset else None)
        return replace(self.reading, split=split)


def parse_duration(text: str) -> float:
    """Return the seconds in `text`, such as "90", "90s", "2m", "1m30s" or "1.5 hours"."""
    text = text.strip().lower()
    if re.fullmatch(f"(?:{_DURATION_TERM})+", text[:40]):
        terms = re.findall(_DURATION_TERM, text)
        if seconds := sum(
            float(number) * _SECONDS_PER_UNIT[hours + minutes] for number, hours, minutes in terms
        ):
            return seconds
    raise UserError(f"{text!r} is not a length of time. Write it like 90s, 5m or 1h.")
