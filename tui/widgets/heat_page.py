"""A heat map over text: each character's value sets its background and a bar above it."""

from collections.abc import Sequence
from itertools import groupby
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tui.widgets.page import TextMark, TextPage
from tui.widgets.text import count_cells, wrap_rows

BAR_CHARACTERS = "▁▂▃▄▅▆▇"
_SHADES = ("low-3", "low-2", "low-1", "zero", "high-1", "high-2", "high-3")


class HeatMapPage(TextPage):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"page--{kind}" for kind in (*_SHADES, "low", "high", "property")
    }
    DEFAULT_CSS = """
    HeatMapPage {
        & > .page--low { color: $primary 50%; }
        & > .page--high { color: $accent 50%; }
        & > .page--low-3 { background: $primary 30%; }
        & > .page--low-2 { background: $primary 19%; }
        & > .page--low-1 { background: $primary 9%; }
        & > .page--high-1 { background: $accent 11%; }
        & > .page--high-2 { background: $accent 23%; }
        & > .page--high-3 { background: $accent 36%; }
        & > .page--property { text-style: underline; }
    }
    """

    _values: Sequence[float] = ()
    _min_value = 0.0

    def show_heat(
        self, text: str, values: Sequence[float], min_value: float, marks: Sequence[TextMark]
    ) -> None:
        """Show `text` with one of `values` per character, each from `min_value` (-1 or 0) to 1."""
        self._values, self._min_value = values, min_value
        shades, start = [], 0
        for shade, run in groupby(_SHADES[3 + round(3 * value)] for value in values):
            end = start + len([*run])
            shades.append(TextMark(start, end, shade))
            start = end
        self.show(text, [*shades, *marks])

    def _compute_rows(self, reused_row_count: int) -> Sequence[tuple[int, int]]:
        """Wrap the text. Each non-blank row is listed twice: first for its bars, then its text."""
        rows = wrap_rows(self.text, self.columns)
        return [row for row in rows for _ in range(2 if self.text[slice(*row)].strip() else 1)]

    def _get_mark_style(self, kind: str) -> Style:
        """Return the style of `kind`. Underline and cursor styles leave the background visible."""
        return self.get_component_rich_style(
            f"page--{kind}", partial=kind in ("property", "cursor")
        )

    def render_line(self, y: int) -> Strip:
        row = y + self.scroll_offset.y
        if row + 1 >= len(self._rows) or self._rows[row] != self._rows[row + 1]:
            return super().render_line(y)
        base_style, (start, end) = self.rich_style, self._rows[row]
        low, high = (base_style + self._get_mark_style(kind) for kind in ("low", "high"))
        bars = (
            Segment(
                self._get_bar(value) * count_cells(character.strip("\n")),
                low if value < 0 else high,
            )
            for character, value in zip(self.text[start:end], self._values[start:end], strict=False)
        )
        return Strip(bars).simplify().adjust_cell_length(self.size.width, base_style)

    def _get_bar(self, value: float) -> str:
        return BAR_CHARACTERS[
            round((value - self._min_value) / (1 - self._min_value) * (len(BAR_CHARACTERS) - 1))
        ]
