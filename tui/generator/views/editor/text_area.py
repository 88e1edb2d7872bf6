"""A TextArea with standard editor key bindings and an inline suggestion at the cursor."""

import re
from collections.abc import Sequence
from typing import ClassVar, override

from rich.segment import Segment
from textual import events
from textual.binding import BindingType
from textual.document._document import Document, Location, Selection
from textual.document._wrapped_document import WrappedDocument
from textual.geometry import Offset, Region, Size
from textual.strip import Strip
from textual.widgets import TextArea

from engine.generation import MAX_PROMPT_CHARACTERS
from tui.widgets.fields import get_pasted_text
from tui.widgets.text import TAB_SPACES, wrap_rows

# The context window starts at a multiple of this stride. Its start is therefore stable across
# most keystrokes, which lets the prefix cache reuse the previous inference state.
_WINDOW_STRIDE_CHARACTERS = 500


class _WrappedDocument(WrappedDocument):
    @property
    def height(self) -> int:
        """The row count in O(1). Textual sums over all lines for each row that it renders."""
        return len(self._offset_to_line_info) or super().height


class Editor(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("ctrl+a", "select_all"),
        ("ctrl+home", "go_to(False, False)"),
        ("ctrl+end", "go_to(True, False)"),
        ("ctrl+shift+home", "go_to(False, True)"),
        ("ctrl+shift+end", "go_to(True, True)"),
    ]
    DEFAULT_CSS = """
    Editor, Editor:focus { height: 1fr; padding: 0; background: $background; }
    Editor { scrollbar-gutter: stable; }
    Editor > .text-area--suggestion { color: $foreground 50%; text-style: italic; }
    """

    continuation = ""
    # The rows that replace the cursor's row, each as its part of the continuation
    # and the part of the document that follows it. Empty without a continuation.
    _preview_rows: Sequence[tuple[str, str]] = ()
    _preview_offset = Offset()  # of the cursor, in the wrapped document
    _padding_row_count = 0  # below the document; it never shrinks, or the text would jump

    def show_continuation(self, continuation: str) -> None:
        """Draw `continuation` at the cursor, wrapped, with the text after it pushed down."""
        if continuation or self.continuation:
            self.continuation = continuation
            self._wrap_continuation()
            self.refresh()

    def _wrap_continuation(self) -> None:
        self._preview_rows = ()
        if not (self.continuation and self.wrap_width):
            return
        row, column = location = self.clamp_visitable(self.cursor_location)
        x, y = self._preview_offset = self.wrapped_document.location_to_offset(location)
        wrap_offsets = self.wrapped_document.get_offsets(row)
        row_end = next((offset for offset in wrap_offsets if offset > column), None)
        text = " " * x + self.continuation + self.document[row][column:row_end]
        split = x + len(self.continuation)
        self._preview_rows = [
            (text[max(start, x) : min(end, split)], text[max(start, split) : end])
            for start, end in wrap_rows(text, self.wrap_width)
        ]
        self._padding_row_count = max(self._padding_row_count, len(self._preview_rows) - 1)
        self._refresh_size()
        height = min(len(self._preview_rows), self.size.height)
        self.scroll_to_region(Region(0, y, 1, height), animate=False, force=True, immediate=True)

    def _get_document_y(self, y: int) -> int:
        """Map the drawn row `y` to its row in the wrapped document."""
        inserted_row_count = max(0, len(self._preview_rows) - 1)
        return (
            y
            if y <= self._preview_offset.y
            else max(self._preview_offset.y, y - inserted_row_count)
        )

    @override
    def _refresh_size(self) -> None:
        self.virtual_size = Size(0, self.wrapped_document.height + self._padding_row_count)
        self._refresh_scrollbars()

    @override
    def get_target_document_location(self, event: events.MouseEvent) -> Location:
        x, y = event.offset + self.scroll_offset - self.gutter.top_left
        cursor = self._preview_offset
        if self._preview_rows and self._get_document_y(y) == cursor.y:
            x = min(x, cursor.x) if y == cursor.y else cursor.x
        return self.wrapped_document.offset_to_location(Offset(x, self._get_document_y(y)))

    @override
    def _set_document(self, text: str, language: str | None) -> None:
        super()._set_document(text, language)
        self.wrapped_document.__class__ = _WrappedDocument

    @override
    def _rewrap_and_refresh_virtual_size(self) -> None:
        """Rewrap only if the width changed. Textual also rewraps when the height changes."""
        if self.wrap_width != self.wrapped_document._width:
            self.wrapped_document.wrap(self.wrap_width, self.indent_width)
        self._line_cache.clear()
        self._refresh_size()
        self._wrap_continuation()

    @override
    def render_line(self, y: int) -> Strip:
        """Render row `y`. Textual would join the whole text per row to test for a placeholder."""
        scroll_y = self.scroll_offset.y
        strip = self._render_line(self._get_document_y(y + scroll_y) - scroll_y)
        index = y + scroll_y - self._preview_offset.y
        if not 0 <= index < len(self._preview_rows):
            return strip
        return self._render_preview_row(index, strip)

    def _render_preview_row(self, index: int, cursor_row: Strip) -> Strip:
        base_style = self.rich_style
        dim_style = base_style + self.get_component_rich_style("text-area--suggestion")
        suggested, following = (
            part.replace("\n", "").replace("\t", TAB_SPACES) for part in self._preview_rows[index]
        )
        segments = [Segment(suggested, dim_style), Segment(following, base_style)]
        if index == 0:
            suggested = suggested or " "
            cursor_style = dim_style + self.get_component_rich_style("text-area--cursor")
            segments[:1] = [
                *cursor_row.crop(0, self._preview_offset.x),
                Segment(suggested[0], cursor_style if self._draw_cursor else dim_style),
                Segment(suggested[1:], dim_style),
            ]
        return Strip(segments).adjust_cell_length(self.scrollable_content_region.width, base_style)

    @override
    def _recompute_cursor_offset(self) -> None:
        """Clamp the cursor first, because undo and redo change the text before they move it."""
        location = self.clamp_visitable(self.cursor_location)
        self._cursor_offset = self.wrapped_document.location_to_offset(location)

    def on_paste(self, event: events.Paste) -> None:
        event.text = get_pasted_text(event)
        event.stop()

    def action_go_to(self, end: bool, select: bool) -> None:
        self.move_cursor(self.document.end if end else (0, 0), select)

    def get_context_window(self, location: Location, strides_ahead: int = 0) -> str:
        """Return the model's context window that ends at `location`.

        With `strides_ahead`, the window starts where it will after that many more strides.
        """
        row, column = location
        lines = self.document.lines
        line_prefix = lines[row][:column] if row < len(lines) else ""
        index = sum(map(len, lines[:row])) + row + len(line_prefix)
        length = min(
            index,
            MAX_PROMPT_CHARACTERS
            - (1 + strides_ahead) * _WINDOW_STRIDE_CHARACTERS
            + index % _WINDOW_STRIDE_CHARACTERS,
        )
        return "\n".join([*lines[max(0, row - length) : row], line_prefix])[-length:]

    def select_next(self, query: str) -> bool:
        """Select the next case-insensitive match of `query`, wrapping around at the end.

        Return False if there is no match.
        """
        document, text = self.document, self.text
        assert isinstance(document, Document)
        pattern = re.compile(re.escape(query), re.IGNORECASE)
        start = document.get_index_from_location(max(self.selection))
        if match := pattern.search(text, start) or pattern.search(text):
            self.selection = Selection(*map(document.get_location_from_index, match.span()))
            self.scroll_cursor_visible(center=True)
        return bool(match)
