"""A list of generated items, each of which can be pinned or regenerated."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle, zip_longest
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from textual import events
from textual.binding import BindingType
from textual.message import Message

from tui.action_screen import ActionProvider, ActionStates
from tui.actions import build_bindings
from tui.generator.state import GeneratorState
from tui.widgets.page import TextMark, TextPage

PIN_SYMBOL = "★"


@dataclass(frozen=True)
class _Cell:
    """The display text of one item."""

    text: str
    header_length: int  # leading characters that are styled by the cursor and the marks


class ItemList(ActionProvider, TextPage, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "items")

    @dataclass
    class RedoRequested(Message):
        index: int

    class Edited(Message):
        """The state's items or pinned items have changed."""

    def __init__(self, state: GeneratorState) -> None:
        super().__init__(id="items")
        self._state = state
        self._item_offsets = [0]  # of each item, in the text
        self._cursor_index, self._column_count = 0, 1

    @property
    def _items(self) -> tuple[str, ...]:
        return self._state.result.items if self._state.result else ()

    @property
    def _has_multiline_items(self) -> bool:
        return self._state.result is not None and self._state.result.has_multiline_items

    @property
    def selected_item(self) -> str:
        return "".join(self._items[self._cursor_index : self._cursor_index + 1])

    def refresh_display(self) -> None:
        items, pinned_items = self._items, self._state.pinned_items
        partial_item = self._state.result.partial_item if self._state.result else ""
        self._cursor_index = max(0, min(self._cursor_index, len(items) - 1))
        if self._has_multiline_items:
            displayed_items = (*items, f"{partial_item}\n…") if partial_item else items
            self._column_count = 1
            cells = list(_format_numbered_cells(displayed_items, pinned_items, self.columns))
        else:
            widths = _compute_column_widths(items, self.columns)
            self._column_count = len(widths)
            cells = list(_format_grid_cells(items, pinned_items, widths))
        self._item_offsets = list(accumulate((len(cell.text) for cell in cells), initial=0))
        marks = []
        for index, (item, cell) in enumerate(zip_longest(items, cells)):
            span = self._item_offsets[index], self._item_offsets[index] + cell.header_length
            if item in pinned_items:
                marks.append(TextMark(*span, "pinned"))
            elif self._has_multiline_items:
                marks.append(TextMark(*span, "heading"))
            if index == self._cursor_index and item and self.has_focus:
                marks.append(TextMark(*span, "cursor"))
        self.show("".join(cell.text for cell in cells).rstrip("\n"), marks)

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.refresh_display()

    def on_resize(self) -> None:
        self.refresh_display()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._cursor_index = bisect_right(self._item_offsets, self.get_text_index(event.offset)) - 1
        self._state.disable_auto_refresh()
        self.refresh_display()

    def _move_cursor(self, delta: int) -> None:
        if self._items:
            self._cursor_index += delta
            self._state.disable_auto_refresh()
            self.refresh_display()
            self.scroll_to_index(
                self._item_offsets[self._cursor_index], top=self._has_multiline_items
            )
            self.refresh_bindings()

    def get_action_states(self) -> ActionStates:
        selected = self.selected_item
        is_pinned = selected in self._state.pinned_items
        return {
            "keep_item": "Let go" if is_pinned else bool(selected),
            "redo_item": bool(selected) and not is_pinned,
            "only_kept": bool(self._state.pinned_items),
        }

    def action_previous_item(self) -> None:
        self._move_cursor(-1)

    def action_next_item(self) -> None:
        self._move_cursor(1)

    def action_item_above(self) -> None:
        self._move_cursor(-self._column_count)

    def action_item_below(self) -> None:
        self._move_cursor(self._column_count)

    def action_keep_item(self) -> None:
        self._state.toggle_pin(self._items[self._cursor_index])
        self.post_message(self.Edited())

    def action_redo_item(self) -> None:
        self.post_message(self.RedoRequested(self._cursor_index))

    def action_only_kept(self) -> None:
        if result := self._state.result:
            self._state.finish_result()
            self._state.set_result(result.finish_early().edit_items(self._state.pinned_items))
            self.post_message(self.Edited())


def _format_numbered_cells(
    items: Sequence[str], pinned_items: Container[str], width: int
) -> Iterator[_Cell]:
    for number, item in enumerate(items, 1):
        label = f"{PIN_SYMBOL} kept " if item in pinned_items else ""
        heading = f"── {number} {label}".ljust(min(width, 24), "─")
        yield _Cell(f"{heading}\n{item}\n\n", len(heading))


def _compute_column_widths(items: Sequence[str], total_width: int) -> list[int]:
    """Return the widths of as many columns as fit, each including a bullet and a gap."""
    item_widths = [cell_len(item) + 3 for item in items]
    for column_count in range(
        min(len(item_widths), total_width // min(item_widths, default=1)), 1, -1
    ):
        widths = [max(item_widths[column::column_count]) for column in range(column_count)]
        if sum(widths) <= total_width + 1:
            return widths
    return [total_width]


def _format_grid_cells(
    items: Sequence[str], pinned_items: Container[str], widths: list[int]
) -> Iterator[_Cell]:
    for item, width in zip(items, cycle([*widths[:-1], None]), strict=False):
        label = f"{PIN_SYMBOL if item in pinned_items else '·'} {item}"
        yield _Cell(set_cell_size(label, width) if width else label + "\n", len(label))
