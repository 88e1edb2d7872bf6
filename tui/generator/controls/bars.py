"""A bar chart of the most probable tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from engine.generation import TokenProbability
from engine.layout import END_MARK
from tui.widgets.text import to_plain_content

MAX_BAR_COUNT = 12
_MIN_SCALE_PROBABILITY = 0.3  # a full-width bar represents at least this probability
_EIGHTHS = " ▏▎▍▌▋▊▉"
_WHITESPACE_SYMBOLS = str.maketrans({" ": "␣", "\u3000": "␣", "\n": "↵", "\t": "⇥", END_MARK: "∎"})


def format_token_label(label: str) -> str:
    """Return `label` with visible symbols for whitespace and the end-of-item mark."""
    return label.translate(_WHITESPACE_SYMBOLS) or "∅"


class ProbabilityBars(Widget):
    ALLOW_SELECT = False
    SCOPED_CSS = False
    DEFAULT_CSS = """
    ProbabilityBars { width: 16; height: 1fr; margin-left: 1; text-wrap: nowrap; }
    .-medium ProbabilityBars { width: 23; }
    .-wide ProbabilityBars { width: 32; }
    """

    @dataclass
    class Selected(Message):
        index: int

    def __init__(self, heading: str, id: str | None = None) -> None:
        super().__init__(id=id)
        self._heading = heading
        self._candidates: Sequence[TokenProbability] = ()
        self._selected_index: int | None = None

    @property
    def max_visible_count(self) -> int:
        return max(1, self.size.height - 1)

    def show(
        self, candidates: Sequence[TokenProbability], selected_index: int | None = None
    ) -> None:
        self._candidates, self._selected_index = candidates, selected_index
        self.refresh()

    def render(self) -> Content:
        candidates = self._candidates[: self.max_visible_count]
        if not candidates:
            return Content()
        names = [to_plain_content(format_token_label(candidate.text)) for candidate in candidates]
        name_width = min(max(name.cell_length for name in names), self.size.width // 2 - 1)
        bar_width = self.size.width - name_width - 5
        scale = max(candidates[0].probability, _MIN_SCALE_PROBABILITY)
        lines = [to_plain_content(self._heading, "$foreground 60%")]
        for index, (name, candidate) in enumerate(zip(names, candidates, strict=True)):
            full_cells, eighths = divmod(
                max(1, round(8 * bar_width * candidate.probability / scale)), 8
            )
            percentage = f"{candidate.probability:.0%}" if candidate.probability >= 0.005 else "<1%"
            name = name.truncate(name_width, ellipsis=True, pad=True)
            lines.append(
                Content.assemble(
                    name.stylize("reverse bold") if index == self._selected_index else name,
                    " ",
                    (
                        ("█" * full_cells + _EIGHTHS[eighths]).ljust(bar_width)[:bar_width],
                        "$secondary",
                    ),
                    (percentage.rjust(4), "$foreground 60%"),
                )
            )
        return Content("\n").join(lines)

    def on_click(self, event: events.Click) -> None:
        if 0 < event.y <= len(self._candidates):
            self.post_message(self.Selected(event.y - 1))
