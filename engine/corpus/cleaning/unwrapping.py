"""Undo hard wrapping. Each paragraph is classified separately, so verse in a novel is preserved."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from engine.corpus.structure.lines import LineKind
from engine.corpus.structure.wrapping import (
    CLOSING_PUNCTUATION,
    MAX_WRAP_WIDTH,
    MIN_PROSE_WIDTH,
    estimate_wrap_width,
    is_full_line,
    is_sentence_start,
)
from engine.corpus.text import UNSPACED_SCRIPT, collapse_spaces, split_paragraphs

_MIN_WRAP_WIDTH = 30  # columns
_MAX_PARAGRAPH_LINE_COUNT = 60  # a longer block is a text without blank lines


def unwrap_text(text: str) -> str:
    """Put each paragraph of `text` on one line, followed by a blank line."""
    blocks = split_paragraphs(text)
    return "".join([f"{paragraph}\n\n" for block in blocks for paragraph in _unwrap_block(block)])


def unwrap_paragraph(runs: Sequence[str]) -> list[str]:
    """Unwrap a paragraph that explicit line breaks divide into `runs`, and retain those breaks."""
    if len(runs) == 1:
        return [
            paragraph for block in split_paragraphs(runs[0]) for paragraph in _unwrap_block(block)
        ]
    return ["\n".join(unwrap_text(run).rstrip("\n") if "\n" in run else run for run in runs)]


def _unwrap_block(block: str) -> list[str]:
    lines = block.split("\n")
    if len([*filter(LineKind.CODE.match, lines[:4])]) >= min(2, len(lines)):
        return [block]
    if len(lines) > 1:
        if LineKind.CUE.match(lines[0]) and not LineKind.CUE.match(lines[1]):
            first, *rest = _unwrap_block("\n".join(lines[1:]))
            return [f"{lines[0]}\n{first}", *rest]  # the speaker stays above the speech
        if _is_wrapped(lines):
            lines = list(_join_wrapped_lines(lines))
        elif max(map(len, lines)) <= MAX_WRAP_WIDTH:
            return [block]
    return [collapse_spaces(line) for line in map(str.strip, lines) if line]


def _is_wrapped(lines: list[str]) -> bool:
    width = estimate_wrap_width(lines)
    if not _MIN_WRAP_WIDTH <= width <= MAX_WRAP_WIDTH:
        return False
    full_pairs = [
        pair
        for pair in pairwise(lines)
        if is_full_line(*pair, width) and not LineKind.BULLET.match(pair[1])
    ]
    if 2 * len(full_pairs) < len(lines):
        return False
    if sum(is_sentence_start(*pair) for pair in full_pairs) > 0.8 * len(full_pairs):
        # This is always true of verse, and occasionally of a short paragraph.
        return len(lines) <= 4 and width >= MIN_PROSE_WIDTH and not lines[-1][0].isspace()
    return True


def _join_wrapped_lines(lines: list[str]) -> Iterator[str]:
    """Yield paragraphs, splitting `lines` at a short last line, an indent or a dialogue reply."""
    lacks_blank_lines = len(lines) > _MAX_PARAGRAPH_LINE_COUNT
    width = estimate_wrap_width(lines) * (1.1 if lacks_blank_lines else 0.85)
    fragments = [lines[0]]
    for line, next_line in pairwise(lines):
        if lacks_blank_lines and len(line) < width / 3:  # a heading
            ends_paragraph = is_sentence_start(line, next_line)
        elif line.endswith(CLOSING_PUNCTUATION) and is_sentence_start(line, next_line):
            is_indented = next_line[0].isspace() and not line[0].isspace() and len(fragments) > 1
            is_reply = lacks_blank_lines and line[-1] in '"”' and next_line[0] in '"“'
            ends_paragraph = (
                is_indented
                or is_reply
                or not is_full_line(line, next_line, width)
                or bool(LineKind.BULLET.match(next_line))
            )
        else:
            ends_paragraph = False
        if ends_paragraph:
            yield "".join(fragments)
            fragments = [next_line]
        else:
            fragments.append(_get_line_joiner(line) + next_line.lstrip())
    yield "".join(fragments)


def _get_line_joiner(line: str) -> str:
    hyphenated = line[-1] in "-—" and not line[-2:-1].isspace()
    return "" if hyphenated or UNSPACED_SCRIPT.match(line[-1]) else " "
