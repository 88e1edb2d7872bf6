"""The tables beside the text: the best cell for each property, and one cell's gates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from tui.widgets.text import to_plain_content

_GAUGE_LABEL_WIDTH = 12  # terminal columns


class Row(NamedTuple):
    name: str
    value_text: str = ""
    gauge: float | None = None  # from 0 to 1
    is_selected: bool = False
    is_dimmed: bool = False


class Readout(Widget):
    """A heading and a list of rows, one of which may be selected."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Readout { height: auto; text-wrap: nowrap; }"

    @dataclass
    class Selected(Message):
        readout: Readout
        index: int

    _rows: Sequence[Row] = ()

    def show(self, heading: Row, rows: Sequence[Row]) -> None:
        previous_rows, self._rows = self._rows, [heading, *rows]
        self.refresh(layout=len(previous_rows) != len(self._rows))

    def get_content_height(self, *sizes: object) -> int:
        return len(self._rows)

    def render(self) -> Content:
        headings = (self._render_row(row).stylize("bold $secondary") for row in self._rows[:1])
        rows = (
            Content.assemble(
                ("▸" if row.is_selected else " ", "$accent"), self._render_row(row, indent=1)
            )
            for row in self._rows[1:]
        )
        return Content("\n").join([*headings, *rows])

    def _render_row(self, row: Row, indent: int = 0) -> Content:
        width = max(1, self.size.width - indent - len(row.value_text) - bool(row.value_text))
        label = to_plain_content(row.name, "bold" if row.is_selected else "")
        if row.gauge is not None:
            track_width = max(0, width - _GAUGE_LABEL_WIDTH)
            filled_width = round(row.gauge * track_width)
            label = label.truncate(_GAUGE_LABEL_WIDTH, pad=True) + Content.assemble(
                ("━" * filled_width, "$secondary"),
                ("·" * (track_width - filled_width), "$foreground 30%"),
            )
        value_text = to_plain_content(
            row.value_text.rjust(len(row.value_text) + bool(row.value_text))
        )
        return label.truncate(width, ellipsis=True, pad=True) + value_text.stylize(
            "$foreground 55%" if row.is_dimmed else "bold" if row.is_selected else ""
        )

    def on_click(self, event: events.Click) -> None:
        if event.y:
            self.post_message(self.Selected(self, event.y - 1))
