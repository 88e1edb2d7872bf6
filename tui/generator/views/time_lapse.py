"""Samples stored during a training run: the time-lapse, and the samples of a preset."""

from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.message import Message

from engine.generation import Request, Sampling
from engine.model import compute_perplexity
from engine.sanitize import strip_control_characters
from engine.store import Model, Sample, SampleSet, get_learning_curve
from tui.action_screen import format_action_key
from tui.formatting import format_elapsed, format_perplexity, join_fields
from tui.generator.results import GenerationInputs, GenerationResult, Section
from tui.generator.views.base import Panels, View, format_temperature_heading
from tui.open_model import OpenModel
from tui.widgets.dials import Dial, Slider
from tui.widgets.text import StatusLine


class TimeLapseView(View):
    """A slider over the sample sets in the model's history."""

    CONTROLS = ()
    SHOWS_FORM_SUMMARY = False
    SHOWS_PRESET_SAMPLES: ClassVar[bool] = False

    @dataclass
    class StepSelected(Message):
        step: int | None

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._slider = Slider("Stage", {0: ""}, 0)
        self._panels, self._status_line = Panels(), StatusLine(classes="note")
        self._inputs: GenerationInputs | None = None
        self._sample_sets: list[SampleSet] = []

    @classmethod
    def get_sample_sets(cls, open_model: OpenModel) -> list[SampleSet]:
        """Return this view's sample sets of `open_model`. Only a preset's have a title."""
        stages = open_model.model.history.stages
        return [
            sample_set
            for sample_set in stages
            if sample_set.samples and bool(sample_set.title) == cls.SHOWS_PRESET_SAMPLES
        ]

    def compose(self) -> ComposeResult:
        yield from (self._slider, self._panels, self._status_line)

    def get_sections(self) -> list[Section]:
        return self._panels.get_sections() if self.result else []

    def activate(self) -> bool:
        self._slider.focus()
        return True

    def deactivate(self) -> None:
        self.post_message(self.StepSelected(None))

    def clear(self) -> None:
        super().clear()
        self._inputs = None

    def show(self, inputs: GenerationInputs) -> None:
        same_model = self._inputs is not None
        index = self._slider.value if same_model else 0
        follows_latest = self.SHOWS_PRESET_SAMPLES and (
            not same_model or index >= len(self._sample_sets) - 1
        )
        self._inputs, self._sample_sets = inputs, self.get_sample_sets(inputs.active_model)
        count = len(self._sample_sets)
        options = {index: f"{index + 1} of {count}" for index in range(count)} or {0: "none"}
        self._slider.set_value(
            len(options) - 1 if follows_latest else min(index, len(options) - 1), options
        )
        self._refresh_display()

    def on_dial_changed(self, event: Dial.Changed) -> None:
        event.stop()
        self._refresh_display()

    def _refresh_display(self) -> None:
        if not (self._inputs and self._sample_sets):
            hint = (
                "A time-lapse shows how the writing improves along a run. A shared model comes "
                f"without one. Press {format_action_key(self, 'train')} to watch your own grow."
            )
            self._panels.set_panel_count(1)[0].show("", GenerationResult(Request(), "", text=hint))
            self._status_line.set_text()
            self.result = None
            return
        sample_set, inputs = self._sample_sets[self._slider.value], self._inputs
        caption = _format_caption(sample_set, inputs.active_model.model)
        author = join_fields(inputs.active_model.name, caption)
        results = [_to_result(sample, author) for sample in sample_set.samples]
        has_several_temperatures = len({sample.temperature for sample in sample_set.samples}) > 1
        panels = self._panels.set_panel_count(len(results))
        for panel, sample, result in zip(panels, sample_set.samples, results, strict=True):
            prompt = f"“{sample.prompt}”" if self.SHOWS_PRESET_SAMPLES else ""
            panel.show(
                format_temperature_heading(sample.temperature)
                if has_several_temperatures
                else prompt,
                result,
            )
        self.result = results[0]
        self._status_line.set_text(caption, right_text="←→ Step")
        self.post_message(self.StepSelected(sample_set.step))


class SamplesView(TimeLapseView):
    """The samples that a preset generates after each epoch or at the end of the run."""

    NEEDS_WIDTH = SHOWS_PRESET_SAMPLES = True


def _to_result(sample: Sample, author: str) -> GenerationResult:
    request = Request(strip_control_characters(sample.prompt), Sampling(sample.temperature))
    stop_reason = "" if sample.text else "It cannot end an item yet."
    return GenerationResult(
        request,
        author,
        text=strip_control_characters(sample.text),
        stop_reason=stop_reason,
        is_complete=True,
    )


def _format_caption(sample_set: SampleSet, model: Model) -> str:
    points = get_learning_curve(model.card, model.history).points
    point = next((point for point in points if point.step == sample_set.step), None)
    score_text = (
        point
        and point.valid_loss
        and f"validation {format_perplexity(compute_perplexity(point.valid_loss))}"
    )
    return join_fields(
        sample_set.title or f"step {sample_set.step:,}",
        point and format_elapsed(point.seconds),
        score_text,
    )
