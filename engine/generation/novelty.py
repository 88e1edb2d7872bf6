"""Deciding whether an item is new, or is a copy or near copy of one in the corpus."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from engine.corpus import Corpus
from engine.generation.copy_detection import CopyIndex, build_copy_index, compute_copied_fraction
from engine.layout import Layout

_MIN_COPIED_CHARACTERS = 24  # about one line of verse
_MAX_COPIED_FRACTION = 0.5
_MAX_EDIT_CHECKED_ITEMS = 1000  # in a longer list, most plausible names are one edit from another
_EDIT_CHECKED_LENGTHS = range(3, 201)  # a word of two ideographs is one edit from many others
_ACCENT = re.compile("[\u0300-\u036f]")
_WILDCARD = "\0"


def index_corpus_items(corpus: Corpus) -> Container[str]:
    """Return a container of the items that are not new, ignoring case, accents and white space."""
    texts = (document.train + document.valid + document.test for document in corpus.documents)
    items = frozenset(
        normalize_item(item) for text in texts for item in corpus.layout.split_segments(text)
    )
    if corpus.layout is Layout.ITEMS:
        return _CorpusItems(items, copy_index=build_copy_index(corpus, _MIN_COPIED_CHARACTERS))
    checked_items: Iterable[str] = items if len(items) <= _MAX_EDIT_CHECKED_ITEMS else ()
    return _CorpusItems(
        items, frozenset(key for item in checked_items for key in _iterate_edit_keys(item))
    )


def normalize_item(item: str) -> str:
    text = "".join(item.casefold().split())
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", text))


def _iterate_edit_keys(item: str) -> Iterator[str]:
    """Yield `item` with a wildcard inserted at, and substituted for, each position.

    Two strings share one of these if and only if their Levenshtein distance is at most 1.
    """
    if len(item) in _EDIT_CHECKED_LENGTHS:
        for index in range(len(item) + 1):
            yield item[:index] + _WILDCARD + item[index:]
            yield item[:index] + _WILDCARD + item[index + 1 :]


@dataclass(frozen=True)
class _CorpusItems:
    normalized_items: frozenset[str]
    edits: frozenset[str] = frozenset()
    copy_index: CopyIndex | None = None  # also matches multi-line items that are largely copied

    def __contains__(self, item: object) -> bool:
        text = str(item)
        key = normalize_item(text)
        if key in self.normalized_items or (
            self.edits and not self.edits.isdisjoint(_iterate_edit_keys(key))
        ):
            return True
        spans = self.copy_index.find(text) if self.copy_index else []
        return compute_copied_fraction(spans, text) > _MAX_COPIED_FRACTION
