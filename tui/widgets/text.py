"""Displaying text: sanitized content, word wrapping, and a status line."""

import re
from collections.abc import Iterator
from itertools import islice

from rich.cells import cell_len, chop_cells
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from engine.sanitize import strip_control_characters

TAB_SPACES = "    "
_WORD = re.compile(r"\n|[^\S\n]+|\S+")


def to_plain_content(text: str, style: str = "") -> Content:
    """Wrap untrusted `text` as Content, with markup unparsed and control characters removed."""
    return (
        Content.styled(strip_control_characters(text), style)
        if style
        else Content(strip_control_characters(text))
    )


def _coerce_content(text: Content | str) -> Content:
    return to_plain_content(text) if isinstance(text, str) else text


class StatusLine(Widget):
    """A line of text with a fixed size, so that frequent updates trigger no layout pass."""

    DEFAULT_CSS = "StatusLine { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    variants: tuple[Content, ...] = (Content(),)
    right_text = Content()

    def set_text(self, *variants: Content | str, right_text: Content | str = "") -> None:
        """Show the first of `variants` that fits the width, and `right_text` right-aligned."""
        new = [*map(_coerce_content, variants or [""]), _coerce_content(right_text)]
        old = [*self.variants, self.right_text]
        if len(new) != len(old) or not all(map(Content.is_same, new, old, strict=False)):
            self.variants, self.right_text = tuple(new[:-1]), new[-1]
            self.refresh()

    def render(self) -> Content:
        width = max(
            1, self.size.width - (self.right_text.cell_length + 2 if self.right_text else 0)
        )
        text = next(
            (variant for variant in self.variants if variant.cell_length <= width),
            self.variants[-1],
        )
        if not self.right_text:
            return text
        return text.truncate(width, ellipsis=True, pad=True) + "  " + self.right_text


def wrap_rows(text: str, width: int, start: int = 0) -> Iterator[tuple[int, int]]:
    """Word-wrap `text` from offset `start`, and yield the (start, end) offsets of each row.

    A row includes the spaces or the line feed that end it.
    """
    row_width = 0
    for match in _WORD.finditer(text, start):
        word, offset = match[0], match.start()
        word_width = len(word) if word.isascii() and "\t" not in word else count_cells(word)
        if word == "\n":
            yield start, offset + 1
            start, row_width = offset + 1, 0
        elif word.isspace() or row_width + word_width <= width:
            row_width += word_width
        else:
            for chunk in chop_cells(word, width):
                if offset > start:
                    yield start, offset
                start, offset, row_width = offset, offset + len(chunk), cell_len(chunk)
    yield start, len(text)


def wrap_and_truncate(content: Content, size: Size) -> Content:
    """Word-wrap `content` to `size`. If rows are dropped, the last one ends in an ellipsis."""
    spans = wrap_rows(content.plain, max(2, size.width))
    rows = [content[start:end].rstrip() for start, end in islice(spans, max(1, size.height))]
    if next(spans, None):
        rows[-1] = rows[-1].truncate(max(1, size.width - 1)).rstrip() + "…"
    return Content("\n").join(rows)


def count_cells(text: str) -> int:
    return cell_len(text.replace("\t", TAB_SPACES))
