"""One-line controls that select from fixed values: a dial, and a slider with a track."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from tui.widgets.text import to_plain_content

# Up and Down move the focus in a column of dials.
VERTICAL_FOCUS_BINDINGS: list[BindingType] = [
    ("up", "app.focus_previous"),
    ("down", "app.focus_next"),
]


class Dial[Value](Widget, can_focus=True):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Dial { height: 1; text-wrap: nowrap; pointer: pointer; }
    Dial:focus { background: $primary 18%; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)"),
        Binding("right,enter,space", "step(1)"),
    ]
    LABEL_WIDTH = 11
    WRAPS = True  # from the last value to the first

    @dataclass
    class Changed(Message):
        dial: Dial[Any]

        @property
        def control(self) -> Dial[Any]:
            return self.dial

    def __init__(
        self, label: str, options: Mapping[Value, str], value: Value, id: str = ""
    ) -> None:
        """Create a dial. `options` maps each value to its display text, in order."""
        super().__init__(id=id or None)
        self.label, self.options, self.value = label, options, value

    def set_value(self, value: Value, options: Mapping[Value, str] | None = None) -> None:
        """Set `value`, and optionally replace `options`, without posting `Changed`."""
        self.value, self.options = value, options or self.options
        self.refresh()

    @property
    def index(self) -> int:
        return list(self.options).index(self.value)

    def select_index(self, index: int) -> None:
        """Select the option at `index`, and post `Changed` if it was not selected."""
        if index != self.index:
            self.set_value(list(self.options)[index])
            self.post_message(self.Changed(self))

    def action_step(self, delta: int) -> None:
        index, count = self.index + delta, len(self.options)
        self.select_index(index % count if self.WRAPS else min(max(index, 0), count - 1))

    def on_click(self, event: events.Click) -> None:
        if event.x >= self.LABEL_WIDTH:
            self.action_step(-1 if event.x < self.LABEL_WIDTH + 2 else 1)

    def _render_label(self) -> Content:
        label = to_plain_content(self.label, "" if self.has_focus else "$foreground 65%")
        return label.truncate(self.LABEL_WIDTH - 1, ellipsis=True, pad=True) + " "

    def render(self) -> Content:
        width = max(1, self.size.width - self.LABEL_WIDTH - 2)
        text = to_plain_content(self.options[self.value])
        text = text.pad_left(max(0, width - text.cell_length) // 2)
        text = text.truncate(width, ellipsis=True, pad=True)
        arrow_style = "$primary" if self.has_focus else "$foreground 45%"
        return Content.assemble(self._render_label(), ("‹", arrow_style), text, ("›", arrow_style))


class Stepper[Value](Dial[Value]):
    """A dial that stops at its first and last values instead of wrapping around."""

    WRAPS = False


class Slider[Value](Stepper[Value]):
    LABEL_WIDTH = 12

    @property
    def colour(self) -> str:
        return "$primary"

    @property
    def _track_width(self) -> int:
        value_width = max(map(len, self.options.values()))
        return max(2, self.size.width - self.LABEL_WIDTH - 1 - value_width)

    def render(self) -> Content:
        knob_offset = round(self.index / max(1, len(self.options) - 1) * (self._track_width - 1))
        return Content.assemble(
            self._render_label(),
            ("━" * knob_offset + "●", self.colour),
            ("─" * (self._track_width - 1 - knob_offset), "$foreground 25%"),
            " ",
            to_plain_content(self.options[self.value]),
        )

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # on_mouse_down has moved the knob already

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.LABEL_WIDTH - 1 <= event.x <= self.LABEL_WIDTH + self._track_width:
            self.capture_mouse()
            self._move_knob(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._move_knob(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _move_knob(self, event: events.MouseEvent) -> None:
        fraction = (event.x - self.LABEL_WIDTH) / (self._track_width - 1)
        self.select_index(round(min(max(fraction, 0), 1) * (len(self.options) - 1)))
