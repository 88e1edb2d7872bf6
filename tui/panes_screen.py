"""What the main screen and the tour share: the title bar, a run, its chart and the generator."""

from typing import ClassVar

from textual import on
from textual.binding import BindingType
from textual.content import Content

from engine.tokens import LEVEL_NAMES
from engine.training import Finished, Preparing, Progress, Started
from tui.action_screen import ActionProvider, ActionScreen, ActionStates
from tui.actions import build_bindings
from tui.formatting import format_elapsed, join_fields
from tui.generator.pane import GeneratorPane
from tui.generator.views.switcher import ViewSwitcher
from tui.generator.views.time_lapse import TimeLapseView
from tui.open_model import OpenModel
from tui.training.pane import TrainingPane
from tui.training.runner import RunEvent, RunFailed, Runner
from tui.widgets.pane import Pane
from tui.widgets.text import StatusLine, to_plain_content


class TitleBar(StatusLine):
    """The top line: the open model, and the progress of its run."""

    DEFAULT_CSS = "TitleBar { padding: 0 1; }"

    def __init__(self) -> None:
        super().__init__(id="title")

    def on_mount(self) -> None:
        self._set_description("")

    def show(self, opened: OpenModel) -> None:
        card = opened.model.card
        level, device = LEVEL_NAMES[card.level], opened.is_live and card.device
        # Name the model, so that its corpus is not mistaken for the selected sources.
        model = f"model “{opened.name}”"
        origin = f", trained on {card.corpus}" if card.corpus != opened.name else ""
        description = f"learning {card.corpus}" if opened.is_live else model + origin
        self._set_description(
            join_fields(description, level, device),
            join_fields(description, device),
            join_fields(model, level, device),
        )

    def _set_description(self, *variants: str) -> None:
        title = Content.styled(f"{self.app.title}  ", "bold $primary")
        self.set_text(
            *(title + to_plain_content(variant, "$foreground 65%") for variant in variants),
            right_text=self.right_text,
        )

    def handle_run_event(self, event: RunEvent) -> None:
        match event:
            case Preparing():
                self._set_run_status(to_plain_content("working…", "$warning"))
            case Progress(seconds=seconds, seconds_left=seconds_left, paused=paused):
                total = (
                    "" if seconds_left is None else f" of {format_elapsed(seconds + seconds_left)}"
                )
                status, colour = ("paused", "$warning") if paused else ("training", "$success")
                self._set_run_status(
                    to_plain_content(f"{status} {format_elapsed(seconds)}{total}", colour)
                )
            case Finished() | RunFailed():
                self._set_run_status(Content())

    def _set_run_status(self, status: Content) -> None:
        self.set_text(*self.variants, right_text=status)


class PanesScreen(ActionProvider, ActionScreen):
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("panes")
    PROVIDER_IDS = ("panes",)

    def __init__(self, id: str, generator: GeneratorPane, runner: Runner) -> None:
        super().__init__(id=id)
        self.title_bar, self.training = TitleBar(), TrainingPane()
        self.generator, self.runner = generator, runner

    def show_model(self, opened: OpenModel) -> None:
        self.title_bar.show(opened)
        self.training.show(opened)
        self.generator.show(opened)

    @on(Runner.RunEventReceived)
    def forward_run_event(self, message: Runner.RunEventReceived) -> None:
        self.title_bar.handle_run_event(message.event)
        self.training.handle_run_event(message.event)
        if isinstance(message.event, Started | Finished | RunFailed):
            self.set_class(isinstance(message.event, Started), "-running")

    @on(Runner.ModelChanged)
    def show_run_model(self, change: Runner.ModelChanged) -> None:
        self.show_model(change.opened)

    @on(TimeLapseView.StepSelected)
    def mark_chart_step(self, message: TimeLapseView.StepSelected) -> None:
        self.training.mark_step(message.step)

    @on(GeneratorPane.SpaceRequested)
    def update_layout_classes(self, request: GeneratorPane.SpaceRequested) -> None:
        self.update_classes(
            {
                "-generator-wide": request.needs_width,
                "-generator-tall": request.needs_height,
                "-generator-only": request.needs_full_screen,
            }
        )

    @on(ViewSwitcher.Switched)
    @on(GeneratorPane.DrawerToggled)
    def show_generator(self) -> None:
        if self.has_class("-full"):
            self._maximize_pane(self.generator)

    def get_action_states(self) -> ActionStates:
        is_maximized = self.has_class("-full")
        return {
            "leave": self._escape_closes_view or (is_maximized and "All panes"),
            "full_screen": "All panes" if is_maximized else True,
            "chart": "All panes" if self.training.has_class("-full") else True,
        }

    @property
    def _escape_closes_view(self) -> bool:
        return self.generator.can_leave and self.generator.display

    def action_chart(self) -> None:
        if self.training.has_class("-full"):
            self._maximize_pane(None)
        else:
            self._maximize_pane(self.training)
            self.training.take_focus()

    def action_leave(self) -> None:
        if self._escape_closes_view:
            self.generator.leave()
        else:
            self._maximize_pane(None)

    def action_full_screen(self) -> None:
        focused = next((pane for pane in self.query(Pane) if pane.has_focus_within), self.generator)
        self._maximize_pane(None if self.has_class("-full") else focused)

    def _maximize_pane(self, maximized_pane: Pane | None) -> None:
        if self.training.has_class("-full") and maximized_pane is None:
            self.call_later(self.generator.take_focus)  # or typed letters would trigger chart keys
        for pane in self.query(Pane):
            pane.set_class(pane is maximized_pane, "-full")
        self.set_class(maximized_pane is not None, "-full")
        self.refresh_bindings()
