"""The tour's screen. It has its own panes and runner, so the user's are not modified."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from engine.errors import UserError
from engine.runs import start_run
from engine.store import delete_cached_corpus
from engine.store.manuscript import overwrite_file
from engine.training import DeviceChoice, Event, Run
from tui.action_screen import ActionStates, format_action_key
from tui.actions import ACTIONS, build_bindings
from tui.dialogs.files import choose_destination
from tui.generator.pane import GeneratorPane
from tui.open_model import OpenModel
from tui.panes_screen import PanesScreen
from tui.tour.lessons import LEARNING_LESSON, TEMPERATURE, Lesson
from tui.tour.stops import STOPS, TourStop
from tui.training.runner import Runner
from tui.widgets.key_bar import KeyBar
from tui.widgets.page import TextPage
from tui.widgets.pane import Pane
from tui.widgets.text import to_plain_content
from tui.workers import exclusive_worker, notify_user

_DEVICE: DeviceChoice = "cpu"  # networks this small are no faster on a GPU

_GUIDE_REFRESH_SECONDS = 0.5
_PREVIEW_CHARACTERS = 4000


class TourRunner(Runner):
    """A runner that leaves no file in the library or the cache."""

    def __init__(self) -> None:
        super().__init__(_DEVICE)
        self._directory = Path(tempfile.mkdtemp(prefix="textgen-tour-"))
        self._digests: list[str] = []
        self._is_unmounted = False
        self.models: dict[str, OpenModel] = {}  # the latest of each lesson, by its name

    @exclusive_worker
    async def open_lesson(self, lesson: Lesson) -> None:
        """Show the model of `lesson` if its run has finished, or else train it from the start."""
        await self.confirm_stop_active_run("go on")
        if (opened := self.models.get(lesson.name)) and not opened.model.card.unfinished:
            self.post_message(self.ModelChanged(opened))
            return
        corpus = await asyncio.to_thread(lesson.load_corpus)
        self._digests.append(corpus.digest)
        path = self._directory / f"{lesson.name}.safetensors"
        path.unlink(missing_ok=True)
        self._start_thread(start_run(corpus, lesson.settings, path))

    def on_runner_model_changed(self, message: Runner.ModelChanged) -> None:
        if message.opened.model.history.points:
            self.models[message.opened.name] = message.opened

    async def _confirm_stop(self, run: Run, purpose: str) -> bool:
        return True

    def _report_saved(self, path: Path) -> None:
        pass

    def _iterate_events(self, run: Run) -> Iterator[Event]:
        try:
            yield from super()._iterate_events(run)
        finally:
            if self._is_unmounted:  # the run was scoring then, and has saved again
                self._delete_files()

    def on_unmount(self) -> None:
        self._is_unmounted = True
        self.interrupt_and_save()
        self._delete_files()

    def _delete_files(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)
        for digest in self._digests:
            with suppress(UserError):  # the next launch deletes it
                delete_cached_corpus(digest)


class TourScreen(PanesScreen):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "tour")
    SCOPED_CSS = False
    DEFAULT_CSS = """
    #guide {
        height: auto;
        min-height: 4;
        padding: 0 1;
        border-left: outer $accent;
        background: $surface;
    }
    #tour.-tall #guide { min-height: 5; padding: 1 2; }
    """

    class Ended(Message):
        """Asks the app to close the tour."""

    def __init__(self) -> None:
        self._runner = TourRunner()
        super().__init__(
            "tour", GeneratorPane(TEMPERATURE, persist_prompt=False, is_plain=True), self._runner
        )
        self._stop_index = 0
        self._lesson: Lesson | None = None  # the one that was opened last
        self._guide, self._preview = Static(id="guide"), TextPage()

    @property
    def stop(self) -> TourStop:
        return STOPS[self._stop_index]

    def compose(self) -> ComposeResult:
        yield from (self.title_bar, self.runner)
        with Vertical(id="stage"):
            with Pane(f"Corpus · {LEARNING_LESSON.name}", id="lesson"):
                yield self._preview
            yield from (self.training, self.generator, self._guide)
        yield KeyBar()

    def on_mount(self) -> None:
        self._preview.show(LEARNING_LESSON.generate_text()[:_PREVIEW_CHARACTERS])
        self._update_layout()
        self.set_interval(_GUIDE_REFRESH_SECONDS, self._update_guide)

    def show_model(self, opened: OpenModel) -> None:
        """Show `opened` without its path, because the tour deletes the file."""
        super().show_model(replace(opened, path=None))
        if opened.path:  # with its path, it replaces the message about a run that never started
            self.training.show(opened)
        if self.has_class("-waiting") and self._lesson_model:
            self._update_layout()
        self._update_guide()

    @property
    def _lesson_model(self) -> OpenModel | None:
        """The model of this stop, once its run has begun."""
        opened, lesson = self.generator.state.active_model, self.stop.lesson
        return opened if opened and lesson and opened.name == lesson.name else None

    def _update_guide(self) -> None:
        stop = self.stop
        keys = {
            name: format_action_key(self, name).replace("^", "Ctrl+").title() for name in ACTIONS
        }
        content = Content.assemble(
            (f"{self._stop_index + 1}/{len(STOPS)} {stop.title}  ", "bold $accent"),
            to_plain_content(stop.template.format_map(keys)),
            "\n" if stop.describe_results else "",
            to_plain_content(self._describe_results().format_map(keys), "bold"),
        )
        if not (isinstance(current := self._guide.content, Content) and current.is_same(content)):
            self._guide.update(content)

    def _describe_results(self) -> str:
        stop, opened = self.stop, self._lesson_model
        if not (stop.lesson and stop.describe_results):
            return ""
        if not (opened and opened.model.history.points):
            return ""
        is_visible = self.generator.state.view == stop.view or stop.view == "text"
        return stop.describe_results(opened, self.generator.views) if is_visible else ""

    @property
    def _is_in_other_view(self) -> bool:
        """Whether the user has opened a view or the drawer, which need Enter and Escape."""
        state = self.generator.state
        is_other_view = state.is_drawer_open or state.view not in (self.stop.view, "text")
        return is_other_view and self._lesson_model is not None

    def get_action_states(self) -> ActionStates:
        states = super().get_action_states()
        is_in_other_view = self._is_in_other_view
        leave_label = "All panes" if self.has_class("-full") else "End tour"
        return {
            **states,
            **({} if self._lesson_model else {"chart": False, "full_screen": False}),
            "leave": states["leave"] if is_in_other_view else leave_label,
            "next_stop": not is_in_other_view and ("Finish" if self.stop is STOPS[-1] else True),
            "previous_stop": not is_in_other_view and self._stop_index > 0,
            "handout": not is_in_other_view and self.stop is STOPS[-1],
        }

    def action_leave(self) -> None:
        if self._is_in_other_view and self._escape_closes_view:
            self._update_layout()
        elif self.has_class("-full"):
            self._maximize_pane(None)
        else:
            self.app.post_message(self.Ended())

    def action_next_stop(self) -> None:
        if self.stop is STOPS[-1]:
            self.app.post_message(self.Ended())
        else:
            self._move_to_stop(self._stop_index + 1)

    def action_previous_stop(self) -> None:
        self._move_to_stop(self._stop_index - 1)

    def _move_to_stop(self, stop_index: int) -> None:
        self._stop_index = stop_index
        if self.stop.lesson and self.stop.lesson is not self._lesson:
            self._lesson = self.stop.lesson
            self._runner.open_lesson(self._lesson)
        self._update_layout()

    @exclusive_worker
    async def action_handout(self) -> None:
        from tui.tour.handout import render_handout  # imported late, with the templates

        if path := await choose_destination(self.app, "Save the hand-out", "hand-out", ".html"):
            models = dict(self._runner.models)
            overwrite_file(path, (await asyncio.to_thread(render_handout, models)).encode())
            is_complete = all(stop.lesson.name in models for stop in STOPS if stop.lesson)
            note = "" if is_complete else " It leaves out the runs that were skipped."
            notify_user(self, f"Saved to {path}.{note}")

    def _update_layout(self) -> None:
        """Lay out the panes for this stop. The generator is hidden until its model exists."""
        state, view = self.generator.state, self.stop.view if self._lesson_model else "text"
        self.update_classes(
            {
                "-welcome": self.stop.lesson is None,
                "-waiting": self._lesson_model is None,
                "-watching": self.stop.view == "text",
            }
        )
        self._maximize_pane(None)
        if state.is_drawer_open:
            self.generator.leave()
        if state.view != view:
            self.generator.views.switch_to(view)
        if self._lesson_model:
            self.call_after_refresh(self.generator.take_focus)
        self._update_guide()
