"""The summary of the selected sources, and the cancellable worker that loads them."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import override

from textual.content import Content
from textual.message import Message

from engine.corpus import (
    AmbiguousColumnError,
    Corpus,
    CorpusOptions,
    CorpusReport,
    LoadProgress,
    Removal,
    Source,
    read_corpus,
)
from engine.errors import UserError
from engine.layout import Layout
from engine.timing import IntervalTimer
from engine.training import Settings, select_base_model
from tui.formatting import format_compact, format_count, join_fields
from tui.parameters import insert_field_labels
from tui.widgets.text import StatusLine, to_plain_content, wrap_and_truncate
from tui.workers import exclusive_worker, format_error

_DEBOUNCE_SECONDS = 0.15  # selections within this interval cause one load


class _CancelledError(BaseException):
    """Not an `Exception`, which a format reader could catch and report as a damaged file."""


@dataclass(frozen=True)
class LoadedCorpus:
    corpus: Corpus
    report: CorpusReport
    removals: Sequence[Removal]


class Summary(StatusLine):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    Summary {
        height: 4;
        text-wrap: wrap;
        text-overflow: fold;
        border-top: solid $foreground 15%;
        pointer: pointer;
    }
    .-short Summary.-long { height: 9; max-height: 70%; }
    .-tall Summary, .-full Summary { height: 40%; }
    """

    @dataclass
    class LoadFinished(Message):
        """Loading has ended: it succeeded, failed or was cancelled."""

        columns: tuple[str, ...] = ()  # the candidates, if the text column is ambiguous

    def __init__(self) -> None:
        super().__init__()
        self.loaded: LoadedCorpus | None = None
        self.error_message = ""
        self.load_finished = asyncio.Event()
        self._cancelled = threading.Event()
        self._advice = ""

    def show_advice(self, advice: str) -> None:
        """Display `advice` instead of the summary. An empty string restores the summary."""
        self._advice = advice
        self._update_height()

    def _update_height(self) -> None:
        has_warnings = self.loaded and self.loaded.report.advice
        self.set_class(bool(self._advice or self.error_message or has_warnings), "-long")
        self.refresh()

    @override
    def render(self) -> Content:
        shows_advice = self._advice and self.loaded
        content = to_plain_content(self._advice, "$secondary") if shows_advice else super().render()
        return wrap_and_truncate(content, self.size)

    def load_sources(self, sources: Sequence[Source], options: CorpusOptions) -> None:
        self._cancelled.set()
        self._cancelled = threading.Event()
        self.loaded, self.error_message = None, ""
        self.load_finished.clear()
        self.refresh_bindings()
        self._load_in_thread(sources, options, self._cancelled)

    def cancel(self) -> None:
        self._cancelled.set()
        self.workers.cancel_node(self)
        self._show_error("Reading was cancelled. Tick a text to read again.")

    def on_unmount(self) -> None:
        self._cancelled.set()

    @exclusive_worker
    async def _load_in_thread(
        self, sources: Sequence[Source], options: CorpusOptions, cancelled: threading.Event
    ) -> None:
        if not sources:
            return self._show_error("Tick a text above, or paste or drag one in.", "$warning")
        progress_timer = IntervalTimer(0.1)

        def show_progress(progress: LoadProgress) -> None:
            if not cancelled.is_set() and not self.load_finished.is_set():
                percentage = f" {progress.done / progress.total:.0%}" if progress.total else "…"
                self.set_text(f"{progress.stage}{percentage}\n{progress.subject}")

        def report_progress(progress: LoadProgress) -> None:
            if cancelled.is_set():
                raise _CancelledError
            if progress_timer.has_elapsed():
                self.call_later(show_progress, progress)

        def load() -> LoadedCorpus:
            load_result = read_corpus(sources, options, report_progress)
            with suppress(UserError):  # fill its cache here, so that the form's call does not block
                select_base_model(load_result.corpus, Settings())
            return LoadedCorpus(load_result.corpus, load_result.report, load_result.removals)

        self.set_text("Reading…")
        await asyncio.sleep(_DEBOUNCE_SECONDS)
        try:
            self.loaded = await asyncio.to_thread(load)
        except AmbiguousColumnError as error:
            self._show_error(
                "Several columns hold text. Choose one below.", "$warning", error.candidates
            )
        except Exception as error:
            self._show_error(format_error(error))
        else:
            self.set_text(_format_report(self.loaded.report))
            self._finish_loading()

    def _show_error(
        self, error_message: str, colour: str = "$error", columns: tuple[str, ...] = ()
    ) -> None:
        self.error_message = error_message
        self.set_text(to_plain_content(error_message, colour))
        self._finish_loading(columns)

    def _finish_loading(self, columns: tuple[str, ...] = ()) -> None:
        self.load_finished.set()
        self._update_height()
        self.refresh_bindings()
        self.post_message(self.LoadFinished(columns))

    async def on_click(self) -> None:
        await self.screen.run_action("do('report')")


def _format_report(report: CorpusReport) -> Content:
    if report.items is not None:
        amount = format_count(report.items, "item")
    elif report.turns is not None:
        amount = format_count(report.turns, "turn")
    elif report.word_spaces:
        amount = f"{format_compact(report.words)} words"
    else:
        amount = f"{format_compact(report.characters)} characters"
    skipped = report.skipped and f"{format_count(len(report.skipped), 'file')} skipped"
    line_separator = {Layout.PROSE: " ", Layout.LINES: " ", Layout.LIST: ", "}.get(
        report.layout, " / "
    )
    preview = line_separator.join(filter(str.strip, report.preview.split("\n")))
    speakers = report.speakers and format_count(len(report.speakers), "speaker")
    masked = report.masked and f"{format_count(sum(report.masked.values()), 'detail')} masked"
    voices = report.voices and format_count(len(report.voices), "voice")
    parts = (
        to_plain_content(join_fields(format_count(report.documents, "text"), amount), "bold"),
        to_plain_content(join_fields(voices, speakers, masked, skipped)),
        to_plain_content(f"each is {report.item}" if report.item else ""),
        to_plain_content(insert_field_labels(" ".join(report.advice)), "$warning"),
        to_plain_content(preview, "italic $foreground 55%"),
    )
    return Content("\n").join(part for part in parts if part)
