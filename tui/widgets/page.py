"""A scrollable text with styled spans. Only the visible rows are rendered."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar, NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Offset, Region, Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from tui.widgets.text import TAB_SPACES, count_cells, wrap_rows

# Classes of tokens by their probability under the model, from high to low.
SURPRISE_LEVELS = ("expected", "likely", "unlikely", "rare", "startling")
_MARK_KINDS = (
    "seed",  # the prompt
    "pinned",
    "heading",
    "speaker",
    "unknown",
    "copied",
    "repeated",
    "faint",
    "cursor",
    "selected",
    *SURPRISE_LEVELS,
)


class TextMark(NamedTuple):
    """A styled span of the text, from offset `start` up to `end`."""

    start: int
    end: int
    kind: str  # one of `_MARK_KINDS`, each of which is a CSS class of `TextPage`


class TextPage(ScrollView, can_focus=False):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"page--{kind}" for kind in _MARK_KINDS}
    # The kinds differ in text style as well as colour, for terminals without colour.
    DEFAULT_CSS = """
    TextPage {
        height: 1fr;
        overflow: hidden auto;
        scrollbar-gutter: stable;

        & > .page--seed, & > .page--pinned { color: $accent; text-style: bold; }
        & > .page--speaker { color: $primary; text-style: bold; }
        & > .page--unknown { color: $error; text-style: bold italic underline; }
        & > .page--copied { color: $secondary; text-style: underline; }
        & > .page--repeated { color: $warning; text-style: underline; }
        & > .page--faint { color: $foreground 50%; text-style: italic; }
        & > .page--cursor { text-style: reverse; }
        & > .page--selected { background: $primary 35%; }
        & > .page--expected, & > .page--heading { color: $foreground 60%; }
        & > .page--likely { color: $success; text-style: italic; }
        & > .page--unlikely { color: $warning; text-style: bold; }
        & > .page--rare { color: $accent; background: $accent 12%; text-style: underline; }
        & > .page--startling { color: $error; background: $error 20%; text-style: bold underline; }
    }
    """

    text = ""
    marks: Sequence[TextMark] = ()
    _rows: Sequence[tuple[int, int]] = ((0, 0),)  # the start and end offset of each wrapped row

    @property
    def columns(self) -> int:
        """The width of the text, which excludes the scrollbar and a gap before it."""
        return max(2, self.size.width - 2)

    def show(self, text: str, marks: Sequence[TextMark] = ()) -> None:
        """Show sanitized `text`. If it extends the previous text, only the end is rewrapped."""
        is_appended = text.startswith(self.text)
        self.text, self.marks = text, marks
        self._rewrap(reused_row_count=max(0, len(self._rows) - 2) if is_appended else 0)

    def on_resize(self) -> None:
        self._rewrap(reused_row_count=0)

    def _rewrap(self, reused_row_count: int) -> None:
        if self.size.width:
            self._rows = self._compute_rows(reused_row_count)
            # The minimum height avoids a layout pass while the text fits without scrolling.
            self.virtual_size = Size(self.columns, max(len(self._rows), self.size.height))
        else:
            self._rows = ((0, 0),)
        self.refresh()

    def _compute_rows(self, reused_row_count: int) -> Sequence[tuple[int, int]]:
        return [
            *self._rows[:reused_row_count],
            *wrap_rows(self.text, self.columns, self._rows[reused_row_count][0]),
        ]

    def scroll_to_index(self, position: int, top: bool = False, rows_above: int = 0) -> None:
        """Scroll until the row with offset `position` and the `rows_above` it are visible."""
        row = bisect_right(self._rows, position, key=lambda row: row[0]) - 1
        region = Region(0, max(0, row - rows_above), 1, 1 + rows_above)
        self.scroll_to_region(region, animate=False, force=True, top=top)

    def get_text_index(self, offset: Offset) -> int:
        """Return the index in `text` of the character at the widget coordinates `offset`."""
        start, end = self._rows[min(offset.y + self.scroll_offset.y, len(self._rows) - 1)]
        ends = range(start + 1, end)
        return start + bisect_right(
            ends, offset.x, key=lambda stop: count_cells(self.text[start:stop])
        )

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        base_style = self.rich_style
        if y >= len(self._rows):
            return Strip.blank(self.size.width, base_style)
        start, end = self._rows[y]
        marks = [mark for mark in self.marks if mark.start < end and mark.end > start]
        if self.text_selection:
            marks.append(TextMark(*self._get_selected_span(self.text_selection), "selected"))
        boundaries = {boundary for mark in marks for boundary in mark[:2] if start < boundary < end}
        segments = []
        for first, last in pairwise((start, *sorted(boundaries), end)):
            style = base_style
            for mark in marks:
                if mark.start <= first < mark.end:
                    style += self._get_mark_style(mark.kind)
            segment_text = self.text[first:last].replace("\n", " ").replace("\t", TAB_SPACES)
            segments.append(Segment(segment_text, style))
        return Strip(segments).apply_offsets(0, y).adjust_cell_length(self.size.width, base_style)

    def _get_mark_style(self, kind: str) -> Style:
        return self.get_component_rich_style(f"page--{kind}")

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return self.text[slice(*self._get_selected_span(selection))], "\n"

    def _get_selected_span(self, selection: Selection) -> tuple[int, int]:
        def to_text_index(offset: Offset | None, default: int) -> int:
            if offset is None or offset.y >= len(self._rows):
                return default
            start, end = self._rows[offset.y]
            return min(start + offset.x, end)

        return to_text_index(selection.start, 0), to_text_index(selection.end, len(self.text))
