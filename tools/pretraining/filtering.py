"""Rejecting text that models are measured on, that is offensive, or that has contact details."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.corpus import CorpusOptions, read_corpus

_SHINGLE_WORDS = 8  # consecutive words that mark a text as a copy
_WORD = re.compile(r"[^\W\d_]+")
_OFFENSIVE_WORD = re.compile(
    r"nigg(er|a|ah|ur)s?|dark(e?y|ies)|coons?|chinks|chinam[ae]n|dagoe?s?|wops?|kikes?|sheen(y|ies)"
    r"|japs?|fag(got)?s?|retard(s|ed)|spics?|squaws?|injuns?|picc?k?aninn(y|ies)|negress(es)?|yids?"
    r"|cunts?|\w*fuck\w*|(bull|dip|horse|bat)?shit(s|ty|ting|ted|head|load)?|bitch(es|y|ing)?"
    r"|assholes?|sluts?|trann(y|ies)|négr(esse|illon)s?|nègres?|neger\w*"
)
_OFFENSIVE_IN_ENGLISH = frozenset({"negro", "negroes"})  # a colour in Spanish and Portuguese
_CONTACT_DETAIL = re.compile(r"@(?<=\w@)\w+\.\w|\d\d\d[-.) ]+\d{3,4}[-. ]\d{4}")
_BOILERPLATE = ("project gutenberg", "[illustration", "transcriber", "http:", "https:", "www.")


class TextFilter:
    """`measured_paths` are the files, or directories of files, that no starter may read."""

    def __init__(self, measured_paths: Sequence[Path]) -> None:
        self._shingles: set[int] = set()
        self._lines: set[str] = set()
        self._inoffensive_words: set[str] = set()  # a cache, since `_OFFENSIVE_WORD` is slow
        for root in measured_paths:
            for path in filter(Path.is_file, (root, *root.rglob("*"))):
                text = read_corpus([str(path)], CorpusOptions(raw=True)).text.lower()
                self._shingles.update(_hash_shingles(_WORD.findall(text), stride=1))
                self._lines.update(text.splitlines())

    def is_acceptable(self, text: str, english: bool = True) -> bool:
        text = text.lower()
        words = _WORD.findall(text)
        return not (
            text in self._lines
            or any(marker in text for marker in _BOILERPLATE)
            or _CONTACT_DETAIL.search(text)
            or self._has_offensive_word(words)
            or (english and not _OFFENSIVE_IN_ENGLISH.isdisjoint(words))
            or not self._shingles.isdisjoint(_hash_shingles(words, stride=3))
        )

    def _has_offensive_word(self, words: list[str]) -> bool:
        unchecked = set(words) - self._inoffensive_words
        if any(map(_OFFENSIVE_WORD.fullmatch, unchecked)):
            return True
        self._inoffensive_words |= unchecked
        return False


def _hash_shingles(words: list[str], stride: int) -> Iterator[int]:
    columns = (words[offset::stride] for offset in range(_SHINGLE_WORDS))
    return map(hash, zip(*columns, strict=False))
