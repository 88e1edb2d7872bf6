"""The dials for the corpus options. Each is displayed only where it applies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalGroup
from textual.message import Message

from engine.corpus import CorpusOptions, CorpusReport
from engine.corpus.types import BLANK_LINE
from engine.layout import Layout
from tui.dialogs.questions import InputDialog, MultiSelectDialog
from tui.widgets.dials import Dial
from tui.workers import exclusive_worker

DIAL_ADVICE = {
    "column": "The column of the table that holds the text. Enter joins several into one item.",
    "layout": "Prose is unwrapped, and lines are kept. A list has one item a line, and whole "
    "items have many. A chat is turns by named speakers.",
    "separator": "The line that stands between two items. Enter lets you type one.",
    "group_by": "Rows with the same value in this column make one item.",
    "voice_by": "Each value in this column, such as an author or a genre, becomes a voice.",
}
_LAYOUT_LABELS = {
    Layout.PROSE: "prose",
    Layout.LINES: "lines",
    Layout.LIST: "a list",
    Layout.ITEMS: "whole items",
    Layout.CONVERSATION: "a chat",
}


class _EditableDial(Dial[Any]):
    """A dial on which Enter, or a click on the label, asks for a value beyond its options."""

    BINDINGS: ClassVar[list[BindingType]] = [("enter", "edit")]

    @dataclass
    class EditRequested(Message):
        dial: Dial[Any]

    def action_edit(self) -> None:
        self.post_message(self.EditRequested(self))

    def on_click(self, event: events.Click) -> None:
        if event.x < self.LABEL_WIDTH:
            self.action_edit()


class ReadingDials(VerticalGroup):
    def __init__(self) -> None:
        super().__init__()
        self._column = _EditableDial("Column", {None: ""}, None, id="column")
        self._layout_dial = Dial("Read as", _LAYOUT_LABELS, Layout.PROSE, id="layout")
        self._separator = _EditableDial("Separator", {None: ""}, None, id="separator")
        self._group_by: Dial[Any] = Dial("Group by", {None: ""}, None, id="group_by")
        self._voice_by: Dial[Any] = Dial("Voice by", {None: ""}, None, id="voice_by")
        self._columns: list[str] = []
        self._selected_columns: tuple[str, ...] = ()

    def compose(self) -> ComposeResult:
        yield from (self._column, self._layout_dial, self._separator)
        yield from (self._group_by, self._voice_by)

    def show(
        self, options: CorpusOptions, report: CorpusReport | None, columns: Iterable[str]
    ) -> None:
        """Display `options`, with detected values from `report` and the selectable `columns`."""
        loaded_columns, categories = (report.columns, report.categories) if report else ((), ())
        self._selected_columns = options.columns or loaded_columns
        self._columns = sorted({*self._selected_columns, *loaded_columns, *columns})
        column = CorpusOptions(column=self._selected_columns).column
        joined_option = (
            {column: " + ".join(self._selected_columns) or "choose"}
            if len(self._selected_columns) != 1
            else {}
        )
        self._column.set_value(column, {**joined_option, **_label_by_name(self._columns)})
        self._column.display = len(self._columns) > 1

        layout = options.layout or (report.layout if report else Layout.PROSE)
        self._layout_dial.set_value(layout)

        detected_separator = report.separator if report else None
        separator = options.separator or (detected_separator if layout is Layout.ITEMS else None)
        separator_options = _label_by_name(sorted(filter(None, {detected_separator, separator})))
        self._separator.set_value(
            separator, {None: "automatic", **separator_options, BLANK_LINE: "a blank line"}
        )
        has_separator = (
            (layout is Layout.ITEMS and not self._columns)
            or detected_separator
            or options.separator
        )
        self._separator.display = bool(has_separator)

        for dial, value in (
            (self._group_by, options.group_by or (report.group_by if report else None)),
            (self._voice_by, options.voice_by),
        ):
            names = _label_by_name(filter(None, (*categories, value)))
            dial.set_value(value, {None: "nothing", **names})
            dial.display = bool(names)
        self._group_by.display &= layout is not Layout.CONVERSATION
        # Omit "nothing", since a detected group column would only be detected again.
        if report and report.group_by and not options.group_by:
            self._group_by.set_value(
                report.group_by, _label_by_name((*categories, report.group_by))
            )

    @on(_EditableDial.EditRequested)
    def _handle_edit_request(self, request: _EditableDial.EditRequested) -> None:
        self._ask_for_value(request.dial)

    @exclusive_worker
    async def _ask_for_value(self, dial: Dial[Any]) -> None:
        answer: str | tuple[str, ...] | None
        if dial is self._column:
            text = "They make one item, in the order in which you tick them."
            dialog = MultiSelectDialog(
                "Which columns?", text, self._columns, self._selected_columns
            )
            answer = await self.app.push_screen_wait(dialog)
        else:
            text = "Type the line that stands between two items, or nothing for a blank line."
            question = InputDialog("Separator", text, (dial.value or "").strip(), _parse_separator)
            answer = await self.app.push_screen_wait(question)
        if answer:
            dial.set_value(answer, {answer: "", **dial.options})
            dial.post_message(Dial.Changed(dial))


def _parse_separator(typed: str) -> str:
    return typed or BLANK_LINE


def _label_by_name(names: Iterable[str]) -> Mapping[Any, str]:
    return {name: name for name in names}


def clear_structure_options(options: CorpusOptions) -> CorpusOptions:
    """Return `options` without the columns and separator, which depend on the sources."""
    return replace(options, column=None, separator=None, group_by=None, voice_by=None)
