"""A TextArea for a poem. Its gutter shows each line's pin, rhyme letter and syllable count."""

from typing import ClassVar, override

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.document._document import Selection
from textual.strip import Strip
from textual.widgets import TextArea

from engine.generation import Poem
from engine.language.prosody import Prosody
from tui.generator.views.items import PIN_SYMBOL
from tui.widgets.fields import get_pasted_text

_GUTTER_WIDTH = 10
_LETTER_COUNT = 26


class PoemEditor(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = [("ctrl+a", "select_all")]
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"poem--{kind}" for kind in ("pinned", "unpinned", "faint", "partner", "mismatch")
    }
    # The gutter's symbols repeat what the colours say, for terminals without colour.
    DEFAULT_CSS = """
    PoemEditor, PoemEditor:focus { height: 1fr; padding: 0; background: $background; }
    PoemEditor {
        & > .poem--pinned { color: $accent; }
        & > .poem--unpinned { color: $foreground 80%; }
        & > .poem--faint { color: $foreground 45%; }
        & > .poem--partner { color: $secondary; text-style: bold; }
        & > .poem--mismatch { color: $warning; text-style: bold; }
        & .text-area--selection { background: $primary 25%; }
    }
    """

    poem = Poem()
    prosody = Prosody("")
    _pending_rows: frozenset[int] = frozenset()  # the model is writing these

    def show(self, poem: Poem, pending_rows: frozenset[int]) -> None:
        """Draw `poem`. The cursor stays, because the user may be typing as other lines change."""
        self.poem, self._pending_rows = poem, pending_rows
        if len(poem.lines) != self.document.line_count:
            selection, scroll_y = self.selection, self.scroll_y
            self.load_text(poem.text)
            self.selection = Selection(*map(self.clamp_visitable, selection))
            self.scroll_to(y=scroll_y, animate=False, force=True, immediate=True)
        for row, (old_text, text) in enumerate(zip(self.document.lines, poem.texts, strict=True)):
            if old_text != text:
                self.replace(text, (row, 0), (row, len(old_text)))
        self.refresh()

    @property
    def row(self) -> int:
        return min(self.cursor_location[0], len(self.poem.lines) - 1)

    def select_line(self, row: int, start: int | None = None) -> None:
        """Select line `row` from column `start`, and scroll to it.

        By default, all of an unpinned line is selected so that typing replaces it, and none of a
        pinned one.
        """
        version = self.poem.lines[row].current
        end = len(version.text)
        if start is None:
            start = end if version.is_pinned else 0
        self.selection = Selection((row, start), (row, end))
        self.call_after_refresh(self.scroll_cursor_visible)

    def on_paste(self, event: events.Paste) -> None:
        event.text = "\n".join(get_pasted_text(event).splitlines())
        event.stop()

    @property
    @override
    def gutter_width(self) -> int:
        return _GUTTER_WIDTH

    @override
    def get_line(self, line_index: int) -> Text:
        text = super().get_line(line_index)
        if line_index < len(self.poem.lines):  # the poem follows an edit one message later
            is_pinned = self.poem.lines[line_index].current.is_pinned
            is_faint = line_index in self._pending_rows or not self.poem.is_writable(line_index)
            kind = "faint" if is_faint else "pinned" if is_pinned else "unpinned"
            text.stylize(self._get_foreground_style(kind))
        return text

    def _get_foreground_style(self, kind: str) -> Style:
        style = self.get_component_rich_style(f"poem--{kind}")
        return Style(color=style.color, bold=style.bold)

    @override
    def render_line(self, y: int) -> Strip:
        """Bypass Textual's line cache, whose key omits the pins and the rhymes."""
        strip = self._render_line(y)
        sections = self.wrapped_document._offset_to_line_info
        row, section = next(iter(sections[y + self.scroll_offset.y :]), (0, 1))
        fields = [] if section or row >= len(self.poem.lines) else self._format_gutter(row)
        gutter = Strip(
            Segment(text, self.rich_style + self._get_foreground_style(kind))
            for text, kind in fields
        ).adjust_cell_length(_GUTTER_WIDTH, self.rich_style)
        return gutter + strip.crop(_GUTTER_WIDTH)

    def _format_gutter(self, row: int) -> list[tuple[str, str]]:
        """Return the text and the style of the pin, the rhyme letter and the syllable count."""
        poem, line = self.poem, self.poem.lines[row]
        plan, text = line.plan, line.current.text
        is_pinned = line.current.is_pinned and text.strip()
        pin = "…" if row in self._pending_rows else PIN_SYMBOL if is_pinned else " "
        fields = [(f"{pin} ", "pinned")]
        if not plan.is_in_stanza:
            return fields
        letter = chr(ord("A") + (plan.rhyme - 1) % _LETTER_COUNT) if plan.rhyme else " "
        if poem.is_rhyme_broken(row, self.prosody):
            fields.append((f"{letter}≠ ", "mismatch"))
        else:
            is_partner = plan.rhyme == poem.lines[self.row].plan.rhyme
            fields.append((f"{letter}  ", "partner" if is_partner else "faint"))
        if count := self.prosody.count_syllables(text):
            excess = poem.count_excess_syllables(row, self.prosody)
            sign = "+" if excess > 0 else "−" if excess else ""
            fields.append((f"{count:2}{sign}", "mismatch" if excess else "faint"))
        return fields
