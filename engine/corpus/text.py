"""Boundaries in plain text, iteration by blocks, sampling, and detection of unspaced scripts."""

import re
from collections.abc import Iterable, Iterator, Sequence

from engine.corpus.context import BLOCK_SIZE
from engine.corpus.types import Corpus
from engine.layout import Layout

PARAGRAPH_BREAK = re.compile(r"\n\n+")
LINE_BREAK = re.compile(r"\n+")
SENTENCE_BREAK = re.compile(r"""[.!?…؟]["'”’»)]* |[。！？][」』）]*""")
WORD_BREAK = re.compile(" ")

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese, with their punctuation.
UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f]")

_SPACES = re.compile("  +")
_SCRIPT_SAMPLE_LENGTH = 40_000  # characters


def compute_fraction(conditions: Iterable[object]) -> float:
    """Return the fraction of `conditions` that are true, or 0 if there are none."""
    values = [*map(bool, conditions)]
    return sum(values) / max(1, len(values))


def split_paragraphs(text: str) -> list[str]:
    return [part.strip("\n") for part in PARAGRAPH_BREAK.split(text) if part and not part.isspace()]


def collapse_spaces(text: str) -> str:
    return _SPACES.sub(" ", text) if "  " in text else text


def count_non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def has_unspaced_script(text: str) -> bool:
    return 2 * len(UNSPACED_SCRIPT.findall(text)) > len(text)


def find_nearest_break(
    text: str,
    target: int,
    max_distance: int,
    patterns: Sequence[re.Pattern[str]] = (PARAGRAPH_BREAK, LINE_BREAK, SENTENCE_BREAK, WORD_BREAK),
    min_offset: int = 0,
) -> int:
    """Return the offset of the break nearest to `target`, or `target` if there is none.

    `patterns` are tried in order, until one has a match that ends within `max_distance` characters
    of `target` and not before `min_offset`.
    """
    target = min(max(target, min_offset), len(text))
    low, high = max(min_offset, target - max_distance), target + max_distance
    for pattern in patterns:
        # The search range is padded, so that a break at its edge is matched in full.
        ends = (match.end() for match in pattern.finditer(text, max(0, low - 8), high + 8))
        candidates = [offset for offset in (0, *ends, len(text)) if low <= offset <= high]
        if candidates:
            return min(candidates, key=lambda offset: abs(offset - target))
    return target


def add_terminator(segment: str, layout: Layout | None) -> str:
    """Return `segment` terminated by `layout.terminator`, so that other text can follow it."""
    terminator = (layout or Layout.LINES).terminator
    if segment.endswith(terminator):
        return segment
    segment = segment.rstrip()
    return segment and segment + terminator


def iterate_blocks(text: str, boundary: re.Pattern[str] | None = None) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text of consecutive blocks of about `BLOCK_SIZE` characters.

    A block ends after a match of `boundary`; by default, at a paragraph break or else a line break.
    """
    start = 0
    while start < len(text):
        min_end = start + BLOCK_SIZE
        match = None if boundary else PARAGRAPH_BREAK.search(text, min_end, min_end + BLOCK_SIZE)
        match = match or (boundary or LINE_BREAK).search(text, min_end)
        end = match.end() if match else len(text)
        yield start, text[start:end]
        start = end


def sample_text(text: str, size: int) -> str:
    """Return about `size` characters, from evenly spaced positions in `text`."""
    if len(text) <= size:
        return text
    excerpt_count = 8
    starts = range(len(text) // (2 * excerpt_count), len(text), len(text) // excerpt_count)
    excerpts = []
    for target in starts:
        start = find_nearest_break(text, target, 500)
        end = find_nearest_break(text, target + size // excerpt_count, 500)
        excerpts.append(text[start:end])
    return "".join(excerpts)


def is_sentence_complete(text: str) -> bool:
    tail = text.rstrip()[-8:]
    return any(match.end() >= len(tail) for match in SENTENCE_BREAK.finditer(tail + " "))


def has_word_spaces(corpus: Corpus) -> bool:
    """Return False for Chinese, Japanese, Thai and other scripts without spaces between words."""
    text = _sample_corpus(corpus)
    return not has_unspaced_script(text) and 40 * len(text.split()) >= len(text)


def _sample_corpus(corpus: Corpus) -> str:
    documents = corpus.documents[:: len(corpus.documents) // 50 + 1]
    train_length = sum(len(document.train) for document in documents)
    if not train_length:
        return "".join(
            (document.valid + document.test)[:_SCRIPT_SAMPLE_LENGTH] for document in documents
        )
    return "".join(
        sample_text(
            document.train, 1000 + _SCRIPT_SAMPLE_LENGTH * len(document.train) // train_length
        )
        for document in documents
    )
