"""The training pane: the chart, the progress line and the assessment."""

from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Static

from engine.assessment import PERPLEXITY_EXPLANATION, Assessment, assess_training
from engine.store import STARTER_NAME, ModelCard
from engine.store.series import AXES, Axis, get_axis_position
from engine.tokens import Level
from engine.training import FIELD_DESCRIPTIONS, Preparing, Progress, Started
from tui.action_screen import ActionStates, format_action_key
from tui.actions import build_bindings
from tui.cards import (
    format_card_rows,
    format_final_scores,
    format_network_shape,
    format_unknown_fraction,
    format_valid_bits_with_unit,
)
from tui.dialogs.popup import InfoDialog, make_label_table
from tui.exporting import export_open_model
from tui.formatting import format_compact, format_elapsed, join_fields
from tui.open_model import OpenModel
from tui.training.chart import Chart, Overlays, Plot, build_curves
from tui.training.runner import RunEvent, RunFailed
from tui.widgets.pane import Pane
from tui.widgets.text import StatusLine, to_plain_content
from tui.workers import exclusive_worker, notify_user

_TOKEN_UNITS: dict[Level, str] = {"char": "chars", "subword": "subwords", "word": "words"}
_TREND_COLOURS = {"still improving": "$success", "overfitting": "$warning"}

_INTRODUCTION = (
    "A small neural network, an LSTM, learns any text while you watch, and then writes like it."
)


class ProgressLine(StatusLine):
    _unit = ""
    _last_progress: Progress | None = None

    def reset_for_run(self, level: Level) -> None:
        self._unit, self._last_progress = _TOKEN_UNITS[level], None
        self.set_text("Starting…")

    def show(self, progress: Progress) -> None:
        last = self._last_progress
        same_second = last and round(last.seconds) == round(progress.seconds)
        if not (last and same_second and last.paused == progress.paused):
            # Redraw once a second, since every repaint takes time from the run.
            self._last_progress = progress
            self._draw(progress)

    def on_resize(self) -> None:
        if self._last_progress and self.right_text:
            self._draw(self._last_progress)

    def _draw(self, progress: Progress) -> None:
        seconds_left, speed = progress.seconds_left, format_compact(progress.tokens_per_second)
        text = join_fields(
            f"epoch {progress.epoch:.1f}",
            "paused" if progress.paused else f"{speed} {self._unit}/s",
            seconds_left is not None and f"{format_elapsed(seconds_left)} left",
        )
        self.set_text(
            _render_bar(progress.fraction, self.size.width - len(text) - 2), right_text=text
        )


def _render_bar(fraction: float, width: int) -> Content:
    filled_width = round(min(fraction, 1) * max(0, width))
    return Content.assemble(
        ("━" * filled_width, "$primary"), ("─" * (width - filled_width), "$foreground 25%")
    )


class AssessmentLines(StatusLine):
    DEFAULT_CSS = "AssessmentLines { height: 2; text-wrap: wrap; }"

    def show(self, assessment: Assessment | None) -> None:
        if assessment is None:
            self.set_text()
        else:
            style = f"bold {_TREND_COLOURS.get(assessment.trend, '')}"
            self.set_text(Content(str(assessment)).stylize(style, end=len(assessment.trend)))

    @override
    def render(self) -> Content:
        assessment = super().render()
        explanation = to_plain_content(PERPLEXITY_EXPLANATION, "$foreground 50%")
        if not assessment.plain.strip():
            return explanation
        if max(len(assessment), len(explanation)) > self.size.width:
            return assessment
        return assessment + "\n" + explanation


class TrainingPane(Pane):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    TrainingPane #placeholder { height: 1fr; content-align: center middle; text-align: center; }
    TrainingPane.-empty > *, TrainingPane #placeholder { display: none; }
    TrainingPane.-empty #placeholder { display: block; }
    .-short TrainingPane.-welcoming #placeholder { height: auto; }
    """
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "training")

    def __init__(self) -> None:
        super().__init__("Training", id="training", action_group="Training")
        self.overlays = Overlays()
        self._opened: OpenModel | None = None
        self._planned_seconds = 0.0
        self._marked_step: int | None = None
        self._axis, self._is_zoomed = AXES[0], False
        self._placeholder = Static(id="placeholder")
        self._placeholder.auto_links = False
        self._legend, self._chart, self._progress = StatusLine(), Chart(), ProgressLine()
        self._assessment = AssessmentLines()

    def compose(self) -> ComposeResult:
        yield from (self._placeholder, self._legend, self._chart)
        yield from (self._progress, self._assessment)

    def on_mount(self) -> None:
        self._show_welcome(Content())

    def _show_welcome(self, heading: Content) -> None:
        def format_key_prompt(name: str, purpose: str) -> Content:
            key = format_action_key(self, name).replace("^", "Ctrl+").title()
            line = Content.assemble("\nPress ", (key, "bold $accent"), f" to {purpose}.")
            return line.stylize(f"@click=screen.do({name!r})")

        text = heading or to_plain_content(_INTRODUCTION)
        if self.screen.query("#corpus"):
            text += format_key_prompt("train", "learn the ticked text, live")
            text += format_key_prompt("tour", "take a short guided tour")
        self._show_placeholder(text)
        self.add_class("-welcoming")

    def _show_placeholder(self, text: Content) -> None:
        self._placeholder.update(text)
        self.update_classes({"-empty": True, "-welcoming": False})
        self.set_title_suffix("")

    def show(self, opened: OpenModel) -> None:
        previous, self._opened = self._opened, opened
        self.overlays.set_open_model(opened)
        if previous is None:
            skips_redraw = opened.name == STARTER_NAME  # a new user gets the welcome text instead
        elif opened.is_live:
            # Only the weights are new.
            skips_redraw = opened.model.history is previous.model.history
        else:
            # The placeholder shows the error.
            skips_redraw = not opened.path and self.has_class("-empty")
        if not skips_redraw:
            self._show_chart(opened)

    def _show_chart(self, opened: OpenModel) -> None:
        card = opened.model.card
        self.remove_class("-empty", "-welcoming")
        self._assessment.show(assess_training(card, opened.model.history))
        if not opened.is_live:
            self._planned_seconds = 0
        self.draw_chart()

    def _show_scores(self, card: ModelCard) -> None:
        scores = format_final_scores(card) or f"unfinished after {format_elapsed(card.seconds)}"
        if self.overlays.models and card.valid:  # the chart above is in another unit
            scores = f"perplexity: {scores}"
        unknown = card.level == "word" and format_unknown_fraction(card.unknown_share)
        detailed_scores = join_fields(scores, format_valid_bits_with_unit(card), unknown)
        self._progress.set_text(
            join_fields(detailed_scores, format_network_shape(card)), detailed_scores, scores
        )

    def handle_run_event(self, event: RunEvent) -> None:
        match event:
            case Preparing(activity) if self._opened and self._opened.is_live:
                self._progress.set_text(f"{activity}…")
            case Preparing(activity):
                self._show_placeholder(to_plain_content(f"{activity}…"))
            case Started(card=card):
                self._progress.reset_for_run(card.level)
            case Progress():
                self._planned_seconds = event.seconds + (event.seconds_left or 0)
                self._progress.show(event)
            case RunFailed(reason=reason):
                self._show_welcome(to_plain_content(reason, "$error"))
                if not (self.display and self.screen.is_active):
                    notify_user(self, reason, "error")

    def take_focus(self) -> None:
        """Focus the chart, replacing the welcome text with the open model's curves."""
        if self._opened and self.has_class("-welcoming"):
            self._show_chart(self._opened)
        self._chart.focus()

    def mark_step(self, step: int | None) -> None:
        self._marked_step = step
        if self._opened and self._opened.name == STARTER_NAME and step is not None:
            self._show_chart(self._opened)
        self.draw_chart()

    def draw_chart(self) -> None:
        if not self._opened:
            return
        model, axis = self._opened.model, self._axis
        points = model.history.points
        axis_units_per_second = (
            get_axis_position(points[-1], axis) / (points[-1].seconds or 1) if points else 0
        )
        marked_point = next((point for point in points if point.step == self._marked_step), None)
        plot = Plot(
            build_curves(self._opened, self.overlays.models, axis),
            axis,
            self._planned_seconds * (1 if axis == "time" else axis_units_per_second),
            get_axis_position(marked_point, axis) if marked_point else None,
            in_bits=bool(self.overlays.models),
            is_zoomed=self._is_zoomed,
        )
        if not self.has_class("-empty"):
            assessment = (
                assess_training(model.card, model.history) if self._opened.is_live else None
            )
            self.set_title_suffix(join_fields(plot.scale, assessment and assessment.trend))
        if not self._opened.is_live:
            self._show_scores(self._opened.model.card)
        self._legend.set_text(*plot.build_legends())
        self._chart.show(plot)

    def get_action_states(self) -> ActionStates:
        return {
            **dict.fromkeys(("details", "export_shown"), self._opened is not None),
            "clear_overlays": bool(self.overlays.models),
            "axis": f"By {self._next_axis}",
            "zoom": "Zoom out" if self._is_zoomed else True,
        }

    @property
    def _next_axis(self) -> Axis:
        return AXES[(AXES.index(self._axis) + 1) % len(AXES)]

    def action_axis(self) -> None:
        self._axis = self._next_axis
        self.draw_chart()
        self.refresh_bindings()

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self.draw_chart()
        self.refresh_bindings()

    @exclusive_worker
    async def action_export_shown(self) -> None:
        """Export the open model, also one that could not be saved to the library."""
        if self._opened:
            await export_open_model(self.app, self._opened)

    def action_clear_overlays(self) -> None:
        self.overlays.models.clear()
        self.draw_chart()

    def action_details(self) -> None:
        if self._opened:
            card = self._opened.model.card
            plan = [
                (name, join_fields(str(value).lower(), FIELD_DESCRIPTIONS.get(name)))
                for name, value in card.plan.items()
            ]
            rows = [*format_card_rows(card), ("Random seed", str(card.seed))]
            self.app.push_screen(
                InfoDialog(self._opened.name, make_label_table(rows), make_label_table(plan))
            )
