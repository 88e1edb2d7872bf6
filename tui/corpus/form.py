"""The dials for the next run's settings, with advice on the focused one."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalGroup
from textual.message import Message

from engine.corpus import CorpusReport
from engine.errors import UserError
from engine.runs import forecast_run
from engine.store import list_starters, read_card
from engine.tokens import LEVEL_NAMES, Level
from engine.training import LEVEL_ADVICE, Settings, load_presets, select_base_model
from tui.cards import format_unknown_fraction
from tui.corpus.reading import DIAL_ADVICE, ReadingDials
from tui.corpus.settings import SCRATCH, apply_dial_value
from tui.corpus.summary import LoadedCorpus
from tui.formatting import format_count, format_duration
from tui.widgets.dials import VERTICAL_FOCUS_BINDINGS, Dial, Stepper
from tui.workers import exclusive_worker

_TIME_OPTIONS_SECONDS = (10, 30, 60, 120, 300, 600, 1800, 3600)
_LABELS = {
    "level": "Level",
    "time": "Time",
    "preset": "Preset",
    "start": "Start from",
}
_ADVICE = {
    **DIAL_ADVICE,
    "time": "The network's size follows from the time that it gets.",
    "preset": "A classic recipe in place of the tuned plan.",
    "start": "The default is whichever predicts a sample of your text best.",
}


class RunForm(VerticalGroup):
    DEFAULT_CSS = "RunForm { border-top: solid $foreground 15%; }"
    BINDINGS: ClassVar[list[BindingType]] = VERTICAL_FOCUS_BINDINGS

    @dataclass
    class Changed(Message):
        settings: Settings

    @dataclass
    class AdviceChanged(Message):
        advice: str  # empty once the focus has left

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self._loaded: LoadedCorpus | None = None
        self._base_model_labels = {SCRATCH: "scratch"} | {
            str(path): path.stem.removeprefix("starter-") for path in list_starters()
        }
        self._forecast_text = ""
        self._reading_dials = ReadingDials()
        self._dials: dict[str, Dial[Any]] = {
            name: (Stepper if name == "time" else Dial)(label, {None: ""}, None, id=name)
            for name, label in _LABELS.items()
        }

    def compose(self) -> ComposeResult:
        yield from (self._reading_dials, *self._dials.values())

    def show(
        self,
        settings: Settings,
        loaded: LoadedCorpus | None,
        report: CorpusReport | None,
        columns: tuple[str, ...],
    ) -> None:
        """Display on each dial the value that the run would use, whether set or automatic."""
        self.settings, self._loaded, self._forecast_text = settings, loaded, ""
        base_path, level = self._resolve_base_model()
        if base_path:
            self._base_model_labels.setdefault(str(base_path), base_path.stem)
        self._reading_dials.show(settings.reading, report, columns)
        dials = self._dials
        dials["level"].set_value(level, LEVEL_NAMES)
        dials["time"].set_value(settings.budget_seconds, _build_time_options(settings))
        dials["preset"].set_value(
            settings.preset, {None: "none", **{name: name for name in load_presets()}}
        )
        dials["start"].set_value(str(base_path) if base_path else SCRATCH, self._base_model_labels)
        self._post_advice()
        self._update_forecast()

    def _resolve_base_model(self) -> tuple[Path | None, Level]:
        settings = self.settings
        base_path = Path(settings.start_from) if settings.start_from else None
        with suppress(UserError):  # the train action reports the error
            if self._loaded:
                choice = select_base_model(self._loaded.corpus, settings)
                base_path = choice.path if choice else None
            if base_path:
                return base_path, read_card(base_path).level
        return base_path, settings.scratch_level

    @exclusive_worker
    async def _update_forecast(self) -> None:
        settings, level = self.settings, self._dials["level"].value
        if self._loaded and (settings.preset or level == "word"):
            await asyncio.sleep(0.2)  # debounce, since a forecast tokenizes the corpus
            with suppress(UserError):
                forecast = await asyncio.to_thread(forecast_run, self._loaded.corpus, settings)
                duration = format_duration(forecast.full_run_seconds)
                duration_text = f"The whole recipe takes about {duration} here. "
                unknown_text = (
                    f"{format_unknown_fraction(forecast.unknown_fraction).capitalize()}. "
                )
                self._forecast_text = duration_text if settings.preset else unknown_text
                self._post_advice()

    def _post_advice(self) -> None:
        focused = next((str(dial.id) for dial in self.query(Dial) if dial.has_focus), "")
        advice = _ADVICE | {"": "", "level": LEVEL_ADVICE[self._dials["level"].value]}
        if preset := self.settings.preset:
            advice["preset"] = f"{self._forecast_text}{load_presets()[preset].description}."
            advice["time"] = (
                f"{self._forecast_text}With less time, its schedule is squeezed to fit."
            )
        else:
            advice["level"] += f" {self._forecast_text}"
        self.post_message(self.AdviceChanged(advice[focused]))

    def on_descendant_focus(self) -> None:
        self._post_advice()

    def on_descendant_blur(self) -> None:
        self._post_advice()

    def on_dial_changed(self, event: Dial.Changed) -> None:
        self.post_message(
            self.Changed(apply_dial_value(self.settings, str(event.dial.id), event.dial.value))
        )


def _build_time_options(settings: Settings) -> dict[float | None, str]:
    times: dict[float | None, str] = {
        seconds: format_duration(seconds)
        for seconds in sorted(
            {*_TIME_OPTIONS_SECONDS, settings.seconds or _TIME_OPTIONS_SECONDS[0]}
        )
    }
    if settings.steps or settings.epochs:
        times[None] = format_count(
            settings.steps or settings.epochs or 0, "step" if settings.steps else "epoch"
        )
    elif settings.preset:
        times[None] = "whole recipe"
    return times
