"""The active run: starting or resuming it, iterating it in a thread, and ending it."""

import asyncio
import gc
import os
import shlex
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from textual.app import App
from textual.message import Message
from textual.widget import Widget

from engine.corpus import Corpus, CorpusOptions
from engine.errors import UserError
from engine.model import Snapshot
from engine.model_corpus import CorpusNotCachedError, read_training_sources
from engine.runs import resume_run, start_run
from engine.sanitize import strip_control_characters
from engine.store import (
    History,
    LibraryEntry,
    Model,
    ModelCard,
    find_interrupted_run,
    load_model,
    read_card,
)
from engine.training import (
    DeviceChoice,
    Evaluated,
    Event,
    Finished,
    Notice,
    Published,
    Run,
    Sampled,
    Settings,
    Started,
    parse_duration,
)
from tui.action_screen import ActionProvider, ActionStates, format_action_key
from tui.dialogs.questions import ConfirmDialog, InputDialog
from tui.formatting import format_elapsed
from tui.last_state import load_last_state, update_last_state
from tui.open_model import OpenModel
from tui.workers import exclusive_worker, format_error, notify_user, print_on_exit

_POLL_SECONDS = 0.3
_PERSISTENT_NOTIFICATION_SECONDS = 86_400
_TRAINING_LOCK = threading.Lock()  # a run that the tour interrupted may still be compiling


@dataclass(frozen=True)
class RunFailed:
    """Replaces `Finished` when a run raises, or is stopped before its first step."""

    reason: str


RunEvent = Event | RunFailed


class _ModelTracker:
    """Assembles the current model from a run's events."""

    def __init__(self) -> None:
        self.opened: OpenModel | None = None
        self._snapshot: Snapshot | None = None
        self._card: ModelCard | None = None
        self._history = History()

    def handle_run_event(self, event: RunEvent, name: str) -> None:
        match event:
            case Started() | Evaluated():
                self._card, self._history = event.card, event.history
            case Sampled(stage=stage):
                self._history = replace(self._history, stages=(*self._history.stages, stage))
            case Published(snapshot=snapshot):
                self._snapshot = snapshot
            case Finished(model=model, path=path):
                self.opened = OpenModel(
                    path.stem if path else name, replace(model, checkpoint=None), path
                )
        if (
            isinstance(event, Evaluated | Sampled | Published | RunFailed)
            and self._snapshot
            and self._card
        ):
            model = Model(self._snapshot, self._card, self._history)
            self.opened = OpenModel(name, model, None, is_live=not isinstance(event, RunFailed))


class Runner(ActionProvider, Widget):
    DEFAULT_CSS = "Runner { display: none; }"

    @dataclass
    class RunEventReceived(Message):
        event: RunEvent

    @dataclass
    class ModelChanged(Message):
        opened: OpenModel

    def __init__(self, device: DeviceChoice) -> None:
        super().__init__(id="runner")
        self.run: Run | None = None
        self._device = device
        self._is_paused = self._is_ending = self._is_quitting = False
        self._start_lock, self._idle = asyncio.Lock(), asyncio.Event()
        self._tracker = _ModelTracker()

    def get_action_states(self) -> ActionStates:
        is_active = self.run is not None and not self._is_ending
        return {"pause": is_active and ("Resume" if self._is_paused else True), "stop": is_active}

    @exclusive_worker
    async def train(self, corpus: Corpus, settings: Settings) -> None:
        async with self._start_lock:
            if await self.confirm_stop_active_run("start another"):
                self._start_thread(start_run(corpus, settings))

    @exclusive_worker
    async def resume(self, path: Path) -> None:
        async with self._start_lock:
            is_idle = await self.confirm_stop_active_run(f"go on with {path.stem}")
            if is_idle and (run := await _prepare_resume(self.app, path, self._device)):
                self._start_thread(run)

    @exclusive_worker
    async def prompt_to_resume(self) -> None:
        entry = await asyncio.to_thread(find_interrupted_run)
        if entry and entry.modified_time != load_last_state().declined and not self.run:
            if await _confirm_resume(self.app, entry):
                self.resume(entry.path)
            else:
                update_last_state(declined=entry.modified_time)

    async def confirm_stop_active_run(self, purpose: str) -> bool:
        """Ask to interrupt the active run for `purpose`. Return True once no run is active."""
        if run := self.run:
            if not await self._confirm_stop(run, purpose):
                return False
            run.interrupt()
            await self._idle.wait()
        return self.run is None

    async def _confirm_stop(self, run: Run, purpose: str) -> bool:
        text = f"{run.path.stem} is still training. Save it as it stands, and {purpose}?"
        question = ConfirmDialog("End this run?", text, "Save and end it", "Keep training")
        return bool(await self.app.push_screen_wait(question))

    def action_pause(self) -> None:
        if self.run:
            self._is_paused = not self._is_paused
            (self.run.pause if self._is_paused else self.run.resume)()
            self.refresh_bindings()

    def action_stop(self) -> None:
        if self.run:
            self._is_ending = True
            self.run.stop()
            self.refresh_bindings()

    def interrupt_and_save(self) -> None:
        """Interrupt the run and block until it is saved. Any thread may call this."""
        if run := self.run:
            run.interrupt()
            while not run.wait_until_saved(_POLL_SECONDS):
                pass

    async def save_before_quitting(self) -> bool:
        """Interrupt and save the run. Return False if saving failed, so that it can be exported."""
        if not (run := self.run):
            return True
        self._is_quitting = self._is_ending = True
        self.notify(
            f"Saving {strip_control_characters(run.path.stem)} before quitting…",
            timeout=_PERSISTENT_NOTIFICATION_SECONDS,
            markup=False,
        )
        await asyncio.to_thread(self.interrupt_and_save)
        with suppress(TimeoutError):  # a run that is compiling or scoring has no unsaved steps
            await asyncio.wait_for(self._idle.wait(), _POLL_SECONDS)
        return self._is_quitting

    def on_unmount(self) -> None:
        self.interrupt_and_save()
        if self.run and self.run.path.exists():
            self._report_saved(self.run.path)

    def _report_saved(self, path: Path) -> None:
        print_on_exit(self, f"Saved {path.stem}. Open the app to go on.")

    def _start_thread(self, run: Run) -> None:
        self.run, self._is_paused, self._is_ending = run, False, False
        self._idle.clear()
        self.refresh_bindings()
        # Not a Textual worker, which would be waited for at exit even while TensorFlow compiles.
        threading.Thread(target=self._post_events, args=[run], name="training", daemon=True).start()

    def _iterate_events(self, run: Run) -> Iterator[Event]:
        with _TRAINING_LOCK:
            yield from run

    def _post_events(self, run: Run) -> None:
        final_event: RunEvent = RunFailed("The run was stopped before its first step.")
        gc.collect()  # the previous run's arrays are in cycles, too few to trigger a collection
        try:
            for event in self._iterate_events(run):
                if isinstance(event, Finished):
                    final_event = event  # posted after the run has released its file lock
                else:
                    self.post_message(self.RunEventReceived(event))
        except Exception as error:
            final_event = RunFailed(format_error(error))
        self.post_message(self.RunEventReceived(final_event))

    def on_runner_run_event_received(self, message: RunEventReceived) -> None:
        """Update the model and the run's state before `message` bubbles to the screen."""
        assert self.run
        event, previous = message.event, self._tracker.opened
        self._tracker.handle_run_event(event, self.run.path.stem)
        if self._tracker.opened and self._tracker.opened is not previous:
            self.post_message(self.ModelChanged(self._tracker.opened))
        match event:
            case Notice(text=text):
                notify_user(self, text, "warning")
            case Finished(path=Path() as path) if self._is_quitting:
                self._report_saved(path)
            case Finished(path=None):
                if self._is_quitting:
                    self._is_quitting = False
                    self.app.clear_notifications()
                palette = format_action_key(self, "command_palette")
                notify_user(self, f"Not saved. Choose Export this model under {palette}.", "error")
            case Finished(model=model) if model.card.status == "overfit":
                notify_user(
                    self, "The run ended early, as it began to memorise. The best weights are kept."
                )
        if isinstance(event, Finished | RunFailed):
            self.run, self._tracker = None, _ModelTracker()
            self._idle.set()
            self.refresh_bindings()


async def _confirm_resume(app: App[object], entry: LibraryEntry) -> bool:
    assert entry.card
    text = (
        f"{entry.name} was cut short after {format_elapsed(entry.card.seconds)} of training. "
        "It can go on from there, now or later from the library."
    )
    question = ConfirmDialog("Go on training?", text, "Go on", "Not now", default_yes=True)
    return bool(await app.push_screen_wait(question))


async def _prepare_resume(app: App[object], path: Path, device: DeviceChoice) -> Run | None:
    """Ask for a time or sources if needed. Return the run, or None if the user cancels."""
    card, seconds = read_card(path), None
    if not card.unfinished:
        text = f"For how long? {path.stem} keeps its weights unless the new ones are better."
        seconds = await app.push_screen_wait(
            InputDialog("Train further", text, "1m", parse_duration)
        )
        if seconds is None:
            return None
    try:
        return await asyncio.to_thread(resume_run, path, seconds, None, device)
    except CorpusNotCachedError as error:
        corpus = await ask_for_corpus(app, path, error)
    return await asyncio.to_thread(resume_run, path, seconds, corpus, device) if corpus else None


async def ask_for_corpus(
    app: App[object], model_path: Path, error: CorpusNotCachedError
) -> Corpus | None:
    """Ask for the sources of the model at `model_path` and read them. Return None on cancel."""
    text = f"{error} Type or drag in files, folders or built-in names, such as speeches."
    sources = await app.push_screen_wait(
        InputDialog("Where is the text?", text, "", _parse_sources)
    )
    if sources is None:
        return None
    model = await asyncio.to_thread(load_model, model_path)
    return (await asyncio.to_thread(read_training_sources, model, sources, CorpusOptions())).corpus


def _parse_sources(text: str) -> list[str]:
    try:
        return [text] if Path(text).is_file() else shlex.split(text, posix=os.name == "posix")
    except ValueError:
        raise UserError("A quotation mark is not closed.") from None
