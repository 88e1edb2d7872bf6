"""Finding the spans of a text that are copied verbatim from the corpus, or from the text itself."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from engine.corpus import Corpus, has_word_spaces

_MAX_INDEXED_CHARACTERS = 50_000_000  # the index takes five bytes per character
_MIN_COPIED_CHARACTERS = 50  # about ten words; shorter spans recur by chance
_UNSPACED_LENGTH_FACTOR = 0.4  # scales that minimum for scripts without spaces between words
_MAX_QUERY_CHARACTERS = 4096
_MIN_REPEATED_CHARACTERS = 24


@dataclass(frozen=True)
class CopiedSpan:
    """The field names are keys of the JSON output."""

    start: int
    end: int
    title: str  # of the source document


class CopyIndex:
    """A suffix array of the training text. Building it takes about a second for 10 MB."""

    def __init__(self, corpus: Corpus, min_length: int = _MIN_COPIED_CHARACTERS) -> None:
        from pydivsufsort import divsufsort

        texts = [_normalize_text(document.train).encode() + b"\0" for document in corpus.documents]
        self._titles = [document.title for document in corpus.documents]
        self._document_ends = list(accumulate(map(len, texts)))
        self._data = b"".join(texts)
        self._suffix_array = divsufsort(self._data)
        length_factor = 1 if has_word_spaces(corpus) else _UNSPACED_LENGTH_FACTOR
        self._min_length = int(min_length * length_factor)

    def find(self, text: str) -> list[CopiedSpan]:
        """Return non-overlapping copied spans of `text`, matched greedily from the left."""
        text, spans, start = _normalize_text(text), [], 0
        half_length = self._min_length // 2
        while start + self._min_length <= len(text):
            # Every span that starts within the next `half_length` characters contains `probe`.
            probe = text[start + half_length : start + 2 * half_length]
            if self._match_prefix(probe)[0] < half_length:
                start += half_length + 1
                continue
            length, offset = self._match_prefix(text[start : start + _MAX_QUERY_CHARACTERS])
            if length < self._min_length:
                start += 1
                continue
            title = self._titles[bisect_right(self._document_ends, offset)]
            spans.append(CopiedSpan(start, start + length, title))
            start += length
        return spans

    def _match_prefix(self, text: str) -> tuple[int, int]:
        """Return the length and byte offset of the longest prefix of `text` in the corpus."""
        query = text.encode(errors="replace")

        def read_suffix(offset: int) -> bytes:
            return self._data[offset : offset + len(query)]

        index = bisect_left(self._suffix_array, query, key=read_suffix)
        return max(
            (_measure_common_prefix(query, read_suffix(offset)), offset)
            for offset in self._suffix_array[max(0, index - 1) : index + 1]
        )


def build_copy_index(
    corpus: Corpus | None, min_length: int = _MIN_COPIED_CHARACTERS
) -> CopyIndex | None:
    """Index `corpus`. Return None if it is None or too large to index."""
    if corpus is None or corpus.count_characters("train") > _MAX_INDEXED_CHARACTERS:
        return None
    return CopyIndex(corpus, min_length)


def compute_copied_fraction(spans: Sequence[CopiedSpan], text: str) -> float:
    return sum(span.end - span.start for span in spans) / max(1, len(text))


def find_repeated_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end offset of each span that also occurs earlier in `text`."""
    seen_windows: set[str] = set()
    spans: list[tuple[int, int]] = []
    for end in range(_MIN_REPEATED_CHARACTERS, len(text) + 1):
        start = end - _MIN_REPEATED_CHARACTERS
        window = text[start:end]
        if window in seen_windows:
            overlaps_previous = spans and start <= spans[-1][1]
            spans.append((spans.pop()[0] if overlaps_previous else start, end))
        seen_windows.add(window)
    return spans


def _normalize_text(text: str) -> str:
    """Fold case and quote style, which word models do not preserve, keeping every offset."""
    for character, replacement in zip("İ“”‘’\nΣς", "i\"\"'' σσ", strict=True):
        text = text.replace(character, replacement)
    return text.lower()


def _measure_common_prefix(left: bytes, right: bytes) -> int:
    """Return the length in characters of the common prefix of two UTF-8 strings."""
    byte_count = bisect_left(
        range(len(left)), True, key=lambda index: left[: index + 1] != right[: index + 1]
    )
    return len(left[:byte_count].decode(errors="ignore"))
