"""Matching words against `assets/offensive-words.txt`."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from engine.corpus.text import iterate_blocks
from engine.files import ASSETS_DIRECTORY

# The table has only languages in Latin script. Any other character separates words.
WORD = re.compile(r"[a-zß-öø-ÿœ]+")
_WHITE_SPACE = re.compile(r"\s")


class _Table(NamedTuple):
    whole_words: frozenset[str]
    prefixes: tuple[str, ...]
    infix_pattern: re.Pattern[str]


@cache
def _load_table() -> _Table:
    lines = (ASSETS_DIRECTORY / "offensive-words.txt").read_text("utf-8").splitlines()
    entries = [entry for line in lines if not line.startswith("#") for entry in line.split()]
    return _Table(
        frozenset(entry for entry in entries if "*" not in entry),
        tuple(entry[:-1] for entry in entries if entry[-1] == "*" and entry[0] != "*"),
        re.compile("|".join(entry.strip("*") for entry in entries if entry[0] == "*")),
    )


def has_offensive_stem(prefix: str) -> bool:
    """Return True if every word that begins with the lower-case `prefix` is offensive."""
    table = _load_table()
    return prefix.startswith(table.prefixes) or bool(table.infix_pattern.search(prefix))


@lru_cache(maxsize=1 << 14)
def is_offensive(word: str) -> bool:
    """Return True if the table lists `word`, a lower-case match of `WORD`."""
    return word in _load_table().whole_words or has_offensive_stem(word)


def find_offensive_words(text: str) -> list[str]:
    """Return each occurrence of an offensive word in `text`, in lower case."""
    return [word for word in WORD.findall(text.lower()) if is_offensive(word)]


def count_offensive_words(texts: Iterable[str]) -> Counter[str]:
    """Count the offensive words in `texts`. For speed, each distinct token is matched once."""
    token_counts: Counter[str] = Counter()
    for text in texts:
        for _, block in iterate_blocks(text, _WHITE_SPACE):
            token_counts.update(block.split())
    word_counts: Counter[str] = Counter()
    for token, count in token_counts.items():
        for word in find_offensive_words(token):
            word_counts[word] += count
    return word_counts
