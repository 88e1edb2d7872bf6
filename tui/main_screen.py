"""The main screen: the three panes, with the user's own texts, runs and library."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Vertical

from engine.training import Settings, Started, parse_duration
from tui.action_screen import ActionStates
from tui.corpus.pane import CorpusPane
from tui.dialogs.questions import ConfirmDialog
from tui.generator.pane import GeneratorPane
from tui.generator.views.text import TextView
from tui.last_state import update_last_state
from tui.open_model import OpenModel, open_initial_model, open_model
from tui.panes_screen import PanesScreen
from tui.preferences import Preferences
from tui.training.runner import Runner
from tui.widgets.fields import get_pasted_text
from tui.widgets.key_bar import KeyBar
from tui.workers import exclusive_worker


class MainScreen(PanesScreen):
    AUTO_FOCUS = "#seed"

    def __init__(
        self,
        paths: Sequence[str],
        preferences: Preferences,
        on_first_text: Callable[[], None] | None,
    ) -> None:
        generator = GeneratorPane(preferences.temperature)
        super().__init__("main", generator, Runner(preferences.device))
        settings = Settings(seconds=parse_duration(preferences.time), device=preferences.device)
        self._has_source_arguments, self._on_first_text = bool(paths), on_first_text
        self.corpus = CorpusPane(paths, settings)

    def compose(self) -> ComposeResult:
        yield from (self.title_bar, self.corpus, self.runner)
        yield Vertical(self.training, self.generator, id="stage")
        yield KeyBar()

    def on_mount(self) -> None:
        self._open_initial_model()

    @exclusive_worker
    async def _open_initial_model(self) -> None:
        opened = await asyncio.to_thread(open_initial_model)
        if opened and self.generator.state.active_model is None:  # unless the user has opened one
            self.show_model(opened)
        if not self._has_source_arguments:
            self.runner.prompt_to_resume()
        if not opened:
            self._report_first_text()

    @on(TextView.Changed)
    def _report_first_text(self) -> None:
        result = self.generator.state.result
        if self._on_first_text and (result is None or result.is_complete):
            on_first_text, self._on_first_text = self._on_first_text, None
            on_first_text()

    def show_model(self, opened: OpenModel) -> None:
        super().show_model(opened)
        if opened.path:
            update_last_state(model=str(opened.path))

    @on(CorpusPane.TrainRequested)
    def train(self, request: CorpusPane.TrainRequested) -> None:
        self.runner.train(
            request.corpus, replace(request.settings, prompt=self.generator.prompt_field.text)
        )

    @on(Runner.RunEventReceived)
    def track_run(self, message: Runner.RunEventReceived) -> None:
        self.corpus.handle_run_event(message.event)
        if isinstance(message.event, Started):
            update_last_state(model=str(message.event.path))
        if isinstance(message.event, Started) and self.corpus.has_focus_within:
            if self.corpus.has_class("-full"):
                self._maximize_pane(None)
            self.generator.take_focus()

    def on_paste(self, event: events.Paste) -> None:
        self.corpus.add_paste(get_pasted_text(event))

    @exclusive_worker
    async def action_library(self) -> None:
        from tui.library.screen import LibraryScreen

        library = LibraryScreen(self.training.overlays)
        await self.app.push_screen_wait(library)
        self.training.draw_chart()
        self._update_moved_model(library.moved_paths)
        match library.choice:
            case "open", path if await self.runner.confirm_stop_active_run(f"open {path.stem}"):
                self.show_model(await asyncio.to_thread(open_model, path))
            case "resume", path:
                self.runner.resume(path)
            case "fine_tune", path:
                self._maximize_pane(None)
                self.corpus.set_base_model(path)

    @exclusive_worker
    async def action_tour(self) -> None:
        from tui.tour.screen import TourScreen

        if await self.runner.confirm_stop_active_run("take the tour"):
            await self.app.push_screen(TourScreen())

    @exclusive_worker
    async def action_kept_texts(self) -> None:
        from tui.library.dialogs import show_cache_dialog

        await show_cache_dialog(self.app)

    @exclusive_worker
    async def save_and_quit(self, can_prompt: bool) -> None:
        """Save drafts and the run, then exit. With `can_prompt`, stay open if saving fails."""
        save_error = self.generator.views.save_drafts()
        if (
            save_error and can_prompt and self.app.screen.id != "unsaved"
        ):  # a second Ctrl+Q confirms
            text = f"{save_error}. If you quit, it is printed in the terminal."
            question = ConfirmDialog("The draft is not saved", text, "Quit", "Stay")
            question.id = "unsaved"
            if not await self.app.push_screen_wait(question):
                return
        if await self.runner.save_before_quitting() or not can_prompt:
            self.app.exit()

    def _update_moved_model(self, moved_paths: Mapping[Path, Path | None]) -> None:
        opened = self.generator.state.active_model
        if opened and opened.path and opened.path in moved_paths:
            path = moved_paths[opened.path]
            self.show_model(
                replace(opened, name=path.stem if path else f"{opened.name} (deleted)", path=path)
            )

    @property
    def _escape_cancels_loading(self) -> bool:
        return self.corpus.is_loading and not self._escape_closes_view

    def get_action_states(self) -> ActionStates:
        return {
            **super().get_action_states(),
            **({"leave": "Cancel"} if self._escape_cancels_loading else {}),
        }

    def action_leave(self) -> None:
        if self._escape_cancels_loading:
            self.corpus.cancel_loading()
        else:
            super().action_leave()
