"""A text coloured by one LSTM cell, beside the cells that correlate with its properties."""

import asyncio
import time
from bisect import bisect_right
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from engine.errors import UserError
from engine.generation import Request
from engine.inspection import PROPERTIES, ProbeResult, TextProperty, create_pattern_property
from tui.action_screen import ActionStates, format_action_key
from tui.actions import build_bindings
from tui.dialogs.questions import InputDialog
from tui.formatting import format_count, join_fields
from tui.generator.results import GenerationInputs, GenerationResult, Section, to_training_text
from tui.generator.state import GeneratorState
from tui.generator.streaming import run_in_generation_thread
from tui.generator.views.base import View
from tui.generator.views.inside.readout import Readout, Row
from tui.generator.views.inside.state import (
    POINTER_SIGNAL,
    SIGNAL_DESCRIPTIONS,
    CellSearch,
    TracedText,
    build_finding_row,
    build_signal_rows,
    describe_finding,
    format_cell_name,
    format_examples,
    trace_text,
)
from tui.widgets.fields import LINE_BREAK, get_pasted_text
from tui.widgets.heat_page import HeatMapPage
from tui.widgets.page import TextMark
from tui.widgets.text import StatusLine
from tui.workers import exclusive_worker, notify_user

_MAX_TEXT_CHARACTERS = 12_000
_PROMPT_CONTEXT_CHARACTERS = 500  # of the prompt's end, traced before the generated text
_SEARCH_COOLDOWN_FACTOR = 6  # during training, wait this multiple of a search's duration


class InsideView(View, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "inside")
    CONTROLS = ()
    SHOWS_FORM_SUMMARY = False
    NEEDS_WIDTH = NEEDS_HEIGHT = True
    SCOPED_CSS = False
    DEFAULT_CSS = """
    InsideView #readouts { width: 25; margin-left: 1; }
    .-medium InsideView #readouts, .-wide InsideView #readouts { width: 28; }
    InsideView #signals { margin-top: 1; }
    """

    def __init__(self, state: GeneratorState) -> None:
        super().__init__(id="inside")
        self._state = state
        self._page = HeatMapPage()
        self._findings_table, self._signals_table = Readout(), Readout(id="signals")
        self._summary, self._status_line = StatusLine(), StatusLine(classes="note")
        self._inputs: GenerationInputs | None = None
        self._cell_search: CellSearch | None = None
        self._searched_inputs: GenerationInputs | None = None  # of the most recently started search
        self._next_search_time = 0.0
        self._properties = list(PROPERTIES)
        self._property: TextProperty | None = None  # None until one is found or chosen
        self._manual_cell: int | None = None  # overrides the cell that the search found
        self._custom_text = ""  # overrides the examples
        self.traced_text: TracedText | None = None
        self._traced_inputs: GenerationInputs | None = None
        self._cursor_index = self._signal_index = 0

    def compose(self) -> ComposeResult:
        readouts = Vertical(self._findings_table, self._signals_table, id="readouts")
        yield from (Horizontal(self._page, readouts), self._summary, self._status_line)

    def activate(self) -> bool:
        self.focus()
        return True

    def deactivate(self) -> None:
        super().deactivate()
        self._searched_inputs = None

    def clear(self) -> None:
        super().clear()
        self._inputs = self._cell_search = self.traced_text = None

    def show(self, inputs: GenerationInputs) -> None:
        self._inputs = inputs
        if not (self._cell_search and self._cell_search.matches_inputs(inputs)):
            self._cell_search, self._searched_inputs = CellSearch(inputs), None
            self._property = self._manual_cell = self.traced_text = None
            self._cursor_index = self._signal_index = 0
            self._refresh_display()
        searched_inputs = self._searched_inputs
        if not searched_inputs or (
            searched_inputs.snapshot is not inputs.snapshot
            and (not inputs.active_model.is_live or time.monotonic() > self._next_search_time)
        ):
            self._search_cells()
        self._update_trace()

    @exclusive_worker
    async def _search_cells(self) -> None:
        inputs, cell_search = self._inputs, self._cell_search
        assert inputs and cell_search
        self._searched_inputs, self._next_search_time = inputs, float("inf")
        await asyncio.to_thread(cell_search.collect_passages, inputs)
        start_time = time.monotonic()
        for text_property in sorted(
            self._properties, key=lambda candidate: candidate is not self._property
        ):
            try:
                await run_in_generation_thread(cell_search.search, inputs, text_property)
            except UserError as error:
                self._drop_pattern(error)
            if self._property is None and text_property in cell_search.findings:
                self._property = text_property
            if text_property is self._property:
                self._update_trace()
            self._refresh_display()
        end_time = time.monotonic()
        self._next_search_time = end_time + _SEARCH_COOLDOWN_FACTOR * (end_time - start_time)
        self._property = self._property or self._properties[0]
        self._update_trace()

    def _drop_pattern(self, error: UserError) -> None:
        """Report `error`, and remove the user's pattern from the properties."""
        notify_user(self, str(error), "error")
        self._properties = list(PROPERTIES)
        self._property = self._property if self._property in PROPERTIES else PROPERTIES[0]

    def get_finding(self, text_property: TextProperty | None) -> ProbeResult | None:
        return (
            self._cell_search.findings.get(text_property)
            if self._cell_search and text_property
            else None
        )

    @property
    def finding(self) -> ProbeResult | None:
        return self.get_finding(self._property)

    @property
    def _cell(self) -> int:
        best_cell = self.finding.cell if self.finding else 0
        return best_cell if self._manual_cell is None else self._manual_cell

    def _get_display_text(self, inputs: GenerationInputs, cell_search: CellSearch) -> str:
        """Return the user's text, or else held-out examples of the selected property."""
        probes = map(cell_search.probes.get, filter(None, [self._property, *self._properties]))
        if not self._custom_text and (probe := next(filter(None, probes), None)):
            return format_examples(probe, inputs.snapshot.layout)
        return (self._custom_text or self._generated_text)[:_MAX_TEXT_CHARACTERS]

    @property
    def _generated_text(self) -> str:
        result = self._state.result
        return (
            result.prompt[-_PROMPT_CONTEXT_CHARACTERS:] + to_training_text(result, result.layout)
            if result
            else ""
        )

    @exclusive_worker
    async def _update_trace(self) -> None:
        inputs, cell_search, previous = self._inputs, self._cell_search, self.traced_text
        if not (inputs and cell_search and self._property):
            return
        reusable = (
            previous
            if self._traced_inputs and self._traced_inputs.snapshot is inputs.snapshot
            else None
        )
        try:
            traced_text = await run_in_generation_thread(
                trace_text,
                inputs,
                self._get_display_text(inputs, cell_search),
                self._property,
                reusable,
            )
        except UserError as error:
            self._drop_pattern(error)
            self._update_trace()
            return
        self.traced_text = traced_text if traced_text.trace.tokens else None
        self._traced_inputs = inputs
        self.result = GenerationResult(
            Request(), inputs.active_model.caption, text=traced_text.text, is_complete=True
        )
        if not previous or previous.text != traced_text.text:
            self._cursor_index = (
                int(traced_text.property_mask.argmax()) if len(traced_text.property_mask) else 0
            )
            self._page.scroll_home(animate=False)
            self.call_after_refresh(self._move_cursor_to, self._cursor_index)
        self._refresh_display()
        self.refresh_bindings()

    def _refresh_display(self) -> None:
        if not (self._inputs and self._cell_search):
            return
        traced_text, cell_search = self.traced_text, self._cell_search
        architecture = self._inputs.snapshot.architecture
        rows = [
            build_finding_row(cell_search, candidate, candidate is self._property)
            for candidate in self._properties
        ]
        pattern_row = Row("a pattern…", format_action_key(self, "pattern"), is_dimmed=True)
        self._findings_table.show(
            Row("A cell for…", "r"), [*rows, pattern_row][: len(PROPERTIES) + 1]
        )
        self._signals_table.display = traced_text is not None
        if traced_text is None:
            cells = format_count(architecture.layers * architecture.hidden, "cell")
            message = "There is no text to show." if self._traced_inputs is self._inputs else ""
            self._page.show_heat("", (), 0, ())
            self._summary.set_text(message or f"Searching {cells} for those that follow something…")
            self._status_line.set_text()
        else:
            self._show_trace(traced_text)

    def _show_trace(self, traced_text: TracedText) -> None:
        cell, signal, token_index = self._cell, self._signal_index, self._cursor_index
        # The bars rise where the property holds, whichever sign the cell has learnt for it.
        finding = self.finding
        is_inverted = bool(finding and finding.cell == cell and finding.correlation < 0)
        start, end = traced_text.token_offsets[token_index : token_index + 2]
        marks = [*traced_text.property_marks, TextMark(start, end, "cursor")]
        self._page.show_heat(
            traced_text.text,
            traced_text.compute_heat_values(cell, signal, token_index, is_inverted),
            -1 if signal == 0 else 0,
            marks,
        )
        heading = Row(f"After {traced_text.format_token(token_index)}")
        self._signals_table.show(heading, build_signal_rows(traced_text, cell, signal, token_index))
        self._summary.set_text(*self._describe_cell())
        value_range = traced_text.format_value_range(cell, is_inverted)
        description = SIGNAL_DESCRIPTIONS[signal].format(value_range=value_range)
        underlined = (
            traced_text.property_marks and self._property and f"underlined: {self._property.name}"
        )
        self._status_line.set_text(join_fields(description, underlined), description)

    def _describe_cell(self) -> tuple[str, ...]:
        assert self._inputs and self._cell_search and self._property
        architecture, property_name = self._inputs.snapshot.architecture, self._property.name
        cell = format_cell_name(self._cell, architecture)
        property_name = (
            f"“{property_name}”" if self._property.matches_any_character else property_name
        )
        if self._manual_cell is not None:
            return (f"{cell}, picked by hand. ↑↓ go back to those that were found",)
        if self.finding:
            return describe_finding(
                self.finding, cell, property_name, self._cell_search.uses_generated_text
            )
        if self._cell_search.probes.get(self._property, True) is None:
            return (
                f"Too few passages have {property_name} to find a cell. This is {cell.lower()}",
            )
        return (f"Searching for a cell that follows {property_name}…",)

    def get_sections(self) -> list[Section]:
        if not (self.result and self.traced_text):
            return []
        return [
            Section(
                self.result, self._describe_cell()[0], self.traced_text.format_table(self._cell)
            )
        ]

    def get_action_states(self) -> ActionStates:
        has_several_layers = (
            self._inputs is not None and self._inputs.snapshot.architecture.layers > 1
        )
        return {
            "next_layer": has_several_layers,
            "own_text": "Examples" if self._custom_text else True,
        }

    def _move_cursor_to(self, token_index: int) -> None:
        if traced_text := self.traced_text:
            self._cursor_index = min(max(token_index, 0), len(traced_text.trace.tokens) - 1)
            self._refresh_display()
            self._page.scroll_to_index(traced_text.token_offsets[self._cursor_index], rows_above=1)

    def action_cursor_back(self) -> None:
        self._move_cursor_to(self._cursor_index - 1)

    def action_cursor_on(self) -> None:
        self._move_cursor_to(self._cursor_index + 1)

    def _select_property(self, text_property: TextProperty) -> None:
        self._property, self._manual_cell = text_property, None
        self._refresh_display()
        self._update_trace()

    def action_next_finding(self, delta: int = 1) -> None:
        index = self._properties.index(self._property or self._properties[0])
        self._select_property(self._properties[(index + delta) % len(self._properties)])

    def action_previous_finding(self) -> None:
        self.action_next_finding(-1)

    def action_gate(self, signal: int | None = None) -> None:
        if self.traced_text:
            count = POINTER_SIGNAL + (self.traced_text.trace.attention is not None)
            self._signal_index = (
                (self._signal_index + 1) % count if signal is None else min(signal, count - 1)
            )
            self._refresh_display()

    def action_next_cell(self, delta: int = 1) -> None:
        if self.traced_text:
            self._manual_cell = (self._cell + delta) % self.traced_text.trace.signals.shape[-1]
            self._refresh_display()

    def action_previous_cell(self) -> None:
        self.action_next_cell(-1)

    def action_next_layer(self) -> None:
        if self._inputs:
            self.action_next_cell(self._inputs.snapshot.architecture.hidden)

    @exclusive_worker
    async def action_pattern(self) -> None:
        message = (
            "Type a word, a character or a regular expression, such as \\d+ or [A-Z]\\w+. "
            "The cell that follows its matches best is shown."
        )
        last_pattern = "".join(pattern.name for pattern in self._properties[len(PROPERTIES) :])
        dialog = InputDialog(
            "Find a cell for a pattern", message, last_pattern, create_pattern_property
        )
        if (text_property := await self.app.push_screen_wait(dialog)) and self._inputs:
            self._properties = [*PROPERTIES, text_property]
            self._select_property(text_property)
            self._search_cells()

    @exclusive_worker
    async def action_own_text(self) -> None:
        if self._custom_text:
            self._set_custom_text("")
            return
        message = "Type or paste a text. With none, it shows what the model wrote last."
        text = await self.app.push_screen_wait(InputDialog("Your own text", message, "", str))
        if text is not None:
            self._set_custom_text(text.replace(LINE_BREAK, "\n") or self._generated_text)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self._set_custom_text(get_pasted_text(event))

    def _set_custom_text(self, text: str) -> None:
        self._custom_text = text
        self._update_trace()

    def on_readout_selected(self, event: Readout.Selected) -> None:
        if event.readout is self._signals_table:
            self.action_gate(event.index)
        elif event.index < len(self._properties):
            self._select_property(self._properties[event.index])
        else:
            self.action_pattern()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self._page)
        if self.traced_text and event.widget is self._page and offset:
            self._move_cursor_to(
                bisect_right(self.traced_text.token_offsets, self._page.get_text_index(offset)) - 1
            )
