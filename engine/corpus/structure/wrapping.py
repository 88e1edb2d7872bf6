"""Measure hard wrapping."""

from collections.abc import Sequence
from itertools import pairwise

from engine.corpus.text import compute_fraction

MAX_WRAP_WIDTH = 200  # columns; a longer line is an entire paragraph
MIN_PROSE_WIDTH = 58  # columns; narrower lines may be verse
CLOSING_PUNCTUATION = tuple(".!?:…\"'”’»)。！？」")

_OPENING_PUNCTUATION = " \t\"'“‘«([—-"
_MIN_DOCUMENT_WIDTH = 38  # columns


def estimate_wrap_width(lines: Sequence[str]) -> int:
    """Return the 90th percentile of the line lengths, which ignores a few overlong lines."""
    return sorted(map(len, lines))[len(lines) * 9 // 10]


def is_full_line(line: str, next_line: str, width: float) -> bool:
    """Return True if `line` and the first word of `next_line` nearly reach or exceed `width`."""
    return len(line) + len(next_line.lstrip().partition(" ")[0][:20]) >= 0.8 * width


def is_sentence_start(line: str, next_line: str) -> bool:
    """Return True if `next_line` starts like a new sentence or a line of verse."""
    first = next_line.lstrip(_OPENING_PUNCTUATION)[:1]
    return first.isupper() or (not first.islower() and line.endswith(CLOSING_PUNCTUATION))


def is_hard_wrapped(text: str) -> bool:
    """Return True if the lines of `text` run to a common margin, in the middle of sentences."""
    pairs = [pair for pair in pairwise(text.split("\n")) if all(pair)]
    if not pairs:
        return False
    width = estimate_wrap_width([line for line, _ in pairs])
    full_pairs = [pair for pair in pairs if is_full_line(*pair, width)]
    # Lines of verse can be as even, but they are narrower, or they end with their clauses.
    return (
        _MIN_DOCUMENT_WIDTH <= width <= MAX_WRAP_WIDTH
        and len(full_pairs) > (0.6 if width >= MIN_PROSE_WIDTH else 0.85) * len(pairs)
        and compute_fraction(is_sentence_start(*pair) for pair in full_pairs) < 0.5
        and (compute_fraction(line[-1].isalnum() for line, _ in pairs) > 0.4 or len(pairs) < 10)
    )
