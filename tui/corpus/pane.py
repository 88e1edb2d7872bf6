"""The corpus pane: selecting sources and settings, and requesting a run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from textual import events, on
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, Vertical
from textual.message import Message
from textual.widgets import Button, Static

from engine.corpus import (
    DEFAULT_SOURCES,
    Corpus,
    CorpusOptions,
    CorpusReport,
    parse_pasted_sources,
    require_trainable,
)
from engine.errors import UserError
from engine.training import Finished, Settings, Started
from tui.action_screen import format_action_key
from tui.corpus.form import RunForm
from tui.corpus.reading import clear_structure_options
from tui.corpus.removals import format_removals
from tui.corpus.settings import apply_dial_value
from tui.corpus.summary import Summary
from tui.corpus.tree import SourceTree
from tui.dialogs.popup import InfoDialog, make_label_table
from tui.dialogs.questions import SelectDialog
from tui.last_state import CORPUS_OPTION_FIELDS, load_last_state, update_last_state
from tui.parameters import insert_field_labels
from tui.training.runner import RunEvent, RunFailed
from tui.widgets.pane import Pane
from tui.widgets.text import to_plain_content
from tui.workers import exclusive_worker, notify_user


class Spine(Static, can_focus=True):
    """The strip that remains while the pane is collapsed. Focusing it expands the pane."""

    DEFAULT_CSS = "Spine { display: none; height: 1fr; color: $foreground 75%; pointer: pointer; }"


class CorpusPane(Pane):
    DEFAULT_CSS = """
    CorpusPane Button { min-width: 0; margin-left: 1; text-style: none; }
    CorpusPane Button.-primary { width: 1fr; margin: 0; text-style: bold; }
    CorpusPane Button:focus { text-style: bold reverse; }
    """

    @dataclass
    class TrainRequested(Message):
        corpus: Corpus
        settings: Settings

    def __init__(self, paths: Sequence[str], settings: Settings) -> None:
        super().__init__("Corpus", id="corpus", action_group="Corpus")
        last = load_last_state()
        self._initial_sources = paths or last.sources or DEFAULT_SOURCES
        if not paths:
            reading = CorpusOptions(**{name: getattr(last, name) for name in CORPUS_OPTION_FIELDS})
            settings = replace(settings, reading=reading)
        self.settings = settings
        self._tree, self._summary, self._form = SourceTree(), Summary(), RunForm(settings)
        self._more_button = Button("More", compact=True, action="screen.do('advanced')")
        self._load_request: tuple[object, ...] = ()  # the sources and options that were read last
        self._report: CorpusReport | None = None  # from the last successful load of these sources
        self._columns: tuple[str, ...] = ()
        self._is_training = False

    def compose(self) -> ComposeResult:
        yield Spine("\n".join("Corpus"))
        yield from (Vertical(self._tree, self._summary), self._form)
        with HorizontalGroup():
            yield Button("Train", "primary", compact=True, action="screen.do('train')")
            yield Button("Report", compact=True, action="screen.do('report')")
            yield self._more_button

    def on_mount(self) -> None:
        self._tree.set_checked([_make_absolute(source) for source in self._initial_sources])

    @property
    def is_loading(self) -> bool:
        return not self._summary.load_finished.is_set()

    def cancel_loading(self) -> None:
        self._load_request = ()
        self._summary.cancel()

    def handle_run_event(self, event: RunEvent) -> None:
        if isinstance(event, Started | Finished | RunFailed):
            self._is_training = isinstance(event, Started)
            self.set_title_suffix("")
            self._update_collapsed()

    def _update_collapsed(self) -> None:
        """Collapse the pane during a run, to widen the chart, unless it has the focus."""
        self.set_class(self._is_training and not self.has_focus_within, "-folded")

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._update_collapsed()
        if isinstance(event.widget, Spine):
            self._tree.focus()

    def on_descendant_blur(self) -> None:
        self._update_collapsed()

    def add_paste(self, text: str) -> None:
        self._tree.add_user_sources(parse_pasted_sources(text))

    def set_base_model(self, path: Path) -> None:
        self._apply_settings(apply_dial_value(self.settings, "start", str(path)))
        self._tree.focus()
        notify_user(
            self,
            f"Tick the text for a copy of {path.stem}, "
            f"then press {format_action_key(self, 'train')}.",
        )

    @on(SourceTree.Changed)
    def _handle_source_change(self) -> None:
        settings = self.settings
        if self._is_training:
            self._tree.focus()  # expand the pane, to show a dropped file
        if self._load_request:  # clear the options that were set for the previous sources
            reading = replace(clear_structure_options(settings.reading), layout=None, encoding=None)
            settings = replace(settings, reading=reading)
        self._report, self._columns = None, ()
        self._apply_settings(settings)

    @on(RunForm.Changed)
    def _handle_form_change(self, event: RunForm.Changed) -> None:
        self._apply_settings(event.settings)

    @on(RunForm.AdviceChanged)
    def _show_advice(self, event: RunForm.AdviceChanged) -> None:
        self._summary.show_advice(event.advice)

    def _apply_settings(self, settings: Settings) -> None:
        self.settings = settings
        sources, options = self._tree.sources, settings.get_corpus_options()
        if (sources, options) != self._load_request:
            self._load_request = sources, options
            self._summary.load_sources(sources, options)
            source_names = tuple(source for source in sources if isinstance(source, str))
            update_last_state(
                sources=source_names,
                **{name: getattr(options, name) for name in CORPUS_OPTION_FIELDS},
            )
        self._form.show(settings, self._summary.loaded, self._report, self._columns)
        self._more_button.label = "More*" if settings.values or settings.reading.split else "More"
        self.set_title_suffix("for the next run" if self._is_training else "")

    @on(Summary.LoadFinished)
    def _handle_load_finished(self, event: Summary.LoadFinished) -> None:
        loaded, cleared_options = (
            self._summary.loaded,
            clear_structure_options(self.settings.reading),
        )
        if loaded:
            self._report = loaded.report
            self._columns = (*loaded.report.columns, *loaded.report.other_columns)
        elif event.columns:
            self._columns = event.columns
        elif self._load_request and not self._report and cleared_options != self.settings.reading:
            # The options no longer fit the file, and without a report their dials are hidden.
            self._apply_settings(replace(self.settings, reading=cleared_options))
            return
        self._form.show(self.settings, loaded, self._report, self._columns)
        self._tree.refresh_download_notes()
        if event.columns and self.screen.is_active:
            self._ask_for_column()

    @exclusive_worker
    async def _ask_for_column(self) -> None:
        columns = self._columns
        question = SelectDialog(
            "Which column?", "Several columns hold text. Which one to learn?", columns
        )
        if (index := await self.app.push_screen_wait(question)) is not None:
            self._apply_settings(apply_dial_value(self.settings, "column", columns[index]))

    @exclusive_worker
    async def action_train(self) -> None:
        if not self._load_request:
            self._apply_settings(self.settings)
        await self._summary.load_finished.wait()
        if not (loaded := self._summary.loaded):
            raise UserError(self._summary.error_message)
        require_trainable(loaded.corpus)
        self.post_message(self.TrainRequested(loaded.corpus, self.settings))

    def action_report(self) -> None:
        if loaded := self._summary.loaded:
            report = loaded.report
            preview = to_plain_content(report.preview, "italic")
            rows = [(label, insert_field_labels(text)) for label, text in report.format_rows()]
            removals = format_removals(loaded.removals)
            self.app.push_screen(
                InfoDialog(report.name, make_label_table(rows), preview, *removals)
            )
        else:
            self.app.push_screen(
                InfoDialog(
                    "Corpus", to_plain_content(self._summary.error_message or "Still reading.")
                )
            )

    @exclusive_worker
    async def action_advanced(self) -> None:
        from tui.corpus.advanced import AdvancedForm

        loaded = self._summary.loaded
        form = AdvancedForm(self.settings, loaded.corpus if loaded else None)
        if settings := await self.app.push_screen_wait(form):
            self._apply_settings(settings)


def _make_absolute(source: str) -> str:
    """Make a path absolute, so that it stays valid in another working directory."""
    return os.path.abspath(source) if os.path.lexists(source) or source == "-" else source  # noqa: PTH100
