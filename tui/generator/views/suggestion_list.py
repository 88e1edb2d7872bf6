"""A short list under an editor: the suggestions at the cursor, or a line's earlier versions."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from engine.generation import SUGGESTION_COUNT
from tui.widgets.fields import to_single_line
from tui.widgets.text import to_plain_content


class SuggestionList(Widget):
    ALLOW_SELECT = False
    # The height is fixed, so that the text does not move as suggestions arrive.
    DEFAULT_CSS = f"""
    SuggestionList {{
        height: {SUGGESTION_COUNT + 1};
        border-top: solid $foreground 15%;
        border-title-color: $foreground 55%;
        text-wrap: nowrap;
        text-overflow: ellipsis;
    }}
    """

    @dataclass
    class Selected(Message):
        index: int

    placeholder = ""  # shown while there is no suggestion
    suggestions: Sequence[str] = ()
    _selected_index = 0
    _word_prefix = ""

    def show(self, suggestions: Sequence[str], selected_index: int, word_prefix: str = "") -> None:
        """List `suggestions`, each after `word_prefix`, the part of a word before the cursor."""
        self.suggestions, self._selected_index = suggestions, selected_index
        self._word_prefix = word_prefix
        self.refresh()

    def render(self) -> Content:
        if not self.suggestions:
            return to_plain_content(self.placeholder, "italic $foreground 45%")
        return Content("\n").join(map(self._render_row, range(len(self.suggestions))))

    def _render_row(self, index: int) -> Content:
        text = to_single_line(self._word_prefix + self.suggestions[index]).strip()
        if index == self._selected_index:
            return Content.assemble(("▸ ", "bold $accent"), to_plain_content(text))
        return to_plain_content(f"  {text}", "$foreground 55%")

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y < len(self.suggestions):
            self.post_message(self.Selected(offset.y))
