"""Undo the hard wrapping of Chinese and Japanese, which is at a fixed width and has no spaces."""

import re
from collections import Counter
from itertools import pairwise
from unicodedata import east_asian_width

from engine.corpus.text import has_unspaced_script, sample_text

_WRAP_WIDTHS = range(30, 200)  # columns; classical verse is narrower
_WIDTH_TOLERANCE = 4  # columns; a line breaks early so that no punctuation starts the next
_IDEOGRAPHIC_SPACE = "\u3000"
_SENTENCE_ENDS = tuple("。！？…」』”’")
_PUNCTUATION = re.compile("[。！？，、；：]")


def unwrap_unspaced(text: str) -> str | None:
    """Return `text` unwrapped, or None if it is not hard-wrapped Chinese or Japanese."""
    if text.isascii() or not (wrapping := _detect_unspaced_wrapping(sample_text(text, 8000))):
        return None
    width, double_spaced = wrapping
    lines = (text.replace("\n\n", "\n") if double_spaced else text).split("\n")
    fragments = [lines[0].strip()]
    for line, next_line in pairwise(lines):
        is_indented = _measure_indent(next_line) > _measure_indent(line)
        is_indented = is_indented or next_line.startswith(_IDEOGRAPHIC_SPACE)
        opens_quote = next_line.lstrip().startswith(("「", "『", "“"))
        is_reply = opens_quote and line.endswith(_SENTENCE_ENDS)
        if is_indented or is_reply or not next_line or not _is_full_unspaced_line(line, width):
            fragments.append("\n\n")
        elif (line[-1] + next_line[0]).isascii():  # between two Western words
            fragments.append(" ")
        fragments.append(next_line.strip())
    return "".join(fragments)


def _detect_unspaced_wrapping(text: str) -> tuple[int, bool] | None:
    """Return the wrap width in columns and whether `text` is double-spaced; None if unwrapped."""
    if not has_unspaced_script(text):
        return None
    lines = text.split("\n")
    length_by_width: Counter[int] = Counter()
    for line in lines:
        length_by_width[_measure_display_width(line)] += len(line)
    ((width, _),) = length_by_width.most_common(1)
    full_pairs = [
        (line, next_line)
        for line, next_line in pairwise(lines)
        if _is_full_unspaced_line(line, width)
    ]
    # Verse and lists can have equal widths too, but their lines end in punctuation or have none.
    mid_sentence_lines = [
        line for line, _ in full_pairs if _PUNCTUATION.search(line) and line[-1].isalnum()
    ]
    overlong_length = sum(
        length
        for other_width, length in length_by_width.items()
        if other_width > width + _WIDTH_TOLERANCE
    )
    if (
        width in _WRAP_WIDTHS
        and len(full_pairs) > 2
        and 2 * sum(len(line) for line, _ in full_pairs) > len(text)
        and 2 * len(mid_sentence_lines) > len(full_pairs)
        and 20 * overlong_length < len(text)
    ):
        return width, sum(not next_line for _, next_line in full_pairs) > 0.9 * len(full_pairs)
    return None


def _is_full_unspaced_line(line: str, width: int) -> bool:
    # Some programs wrap by character count, so a full line with Latin letters has fewer columns.
    return 2 * len(line) >= width - _WIDTH_TOLERANCE and (
        len(line) <= width // 2 + 1 or _measure_display_width(line) >= width - _WIDTH_TOLERANCE
    )


def _measure_display_width(line: str) -> int:
    return len(line) + sum(east_asian_width(character) in "WFA" for character in line)


def _measure_indent(line: str) -> int:
    return len(line) - len(line.lstrip())
