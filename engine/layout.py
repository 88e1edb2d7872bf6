"""The structure of a text, which is stored with the corpus and the model."""

from collections.abc import Iterable
from enum import StrEnum

END_MARK = "\x03"  # ASCII's "end of text". Cleaning removes control characters, so no text has it


class Layout(StrEnum):
    PROSE = "prose"  # paragraphs
    LINES = "lines"  # verse, scripts and code, whose lines stay as they are
    LIST = "list"  # items of one line
    ITEMS = "items"  # items of many lines: poems, songs, recipes
    CONVERSATION = "conversation"  # turns in order, each a line "Name: message"

    @property
    def itemized(self) -> bool:
        """Whether the text is items, which are shuffled, learnt and generated independently."""
        return self in (Layout.LIST, Layout.ITEMS)

    @property
    def terminator(self) -> str:
        """The string that ends each segment (a paragraph, a line or an item) in a corpus."""
        return {Layout.PROSE: "\n\n", Layout.ITEMS: END_MARK}.get(self, "\n")

    @property
    def separator(self) -> str:
        """The string between two items that are displayed or saved."""
        return "\n* * *\n" if self is Layout.ITEMS else "\n"

    def split_segments(self, text: str) -> list[str]:
        """Return the non-blank paragraphs, lines or items of `text`, without terminators."""
        return [*filter(str.strip, text.split(self.terminator))]

    def join_segments(self, segments: Iterable[str]) -> str:
        return self.terminator.join([*segments, ""])
