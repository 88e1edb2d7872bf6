"""Blocking slurs and obscenities that do not occur in the user's own text.

Streamed text cannot be retracted, so `OffensiveWordGuard` rejects a token that would complete such
a word. An item is rejected as a whole.
"""

from functools import cached_property, lru_cache
from typing import override

from engine.generation.guards import TextGuard
from engine.generation.request import Request, join_user_texts
from engine.model import Snapshot
from engine.model.provenance import find_allowed_words
from engine.offensive_words import WORD, find_offensive_words, has_offensive_stem, is_offensive
from engine.store import load_cached_corpus

MAX_WORD_CHARACTERS = 64  # an untrained model may never end a word


class WordFilter:
    """Decides which words are blocked for one request."""

    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        self._snapshot, self._request = snapshot, request

    @cached_property
    def _allowed_words(self) -> frozenset[str]:
        """Computed at the first offensive word, which most requests never reach."""
        provenance = self._snapshot.provenance
        return frozenset(
            [
                *find_offensive_words(join_user_texts(self._snapshot, self._request)),
                *provenance.allowed_words,
                *_scan_cached_corpus(provenance.unscanned_corpus),
            ]
        )

    def is_text_blocked(self, text: str) -> bool:
        return any(word not in self._allowed_words for word in find_offensive_words(text))

    def is_prefix_blocked(self, prefix: str) -> bool:
        """Return True if no allowed word starts with `prefix`, which has an offensive stem."""
        return not any(word.startswith(prefix) for word in self._allowed_words)

    def is_last_word_blocked(self, text: str) -> bool:
        """Return True for a truncated text such as "spice" without its last letter."""
        return self.is_text_blocked(_scan_words(text)[0])


class OffensiveWordGuard(TextGuard[str]):
    """Rejects a token that makes a blocked word certain. The state is the incomplete last word."""

    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        self._filter = WordFilter(snapshot, request)
        super().__init__(snapshot, "", request.prompt[-MAX_WORD_CHARACTERS:])

    @override
    def consume_text(self, state: str, text: str) -> tuple[str, bool]:
        last_word, has_stem, offensive_words = _scan_words(state + text)
        is_blocked = (offensive_words and self._filter.is_text_blocked(offensive_words)) or (
            has_stem and self._filter.is_prefix_blocked(last_word)
        )
        return last_word, not is_blocked


@lru_cache(maxsize=1 << 15)
def _scan_words(text: str) -> tuple[str, bool, str]:
    """Return the incomplete last word, whether its stem is offensive, and the offensive words."""
    text = text.lower()
    words = WORD.findall(text)
    last_word = words.pop()[-MAX_WORD_CHARACTERS:] if words and text.endswith(words[-1]) else ""
    return last_word, has_offensive_stem(last_word), " ".join(filter(is_offensive, words))


@lru_cache(maxsize=8)
def _scan_cached_corpus(digest: str) -> tuple[str, ...]:
    corpus = load_cached_corpus(digest)
    return tuple(find_allowed_words(corpus)) if corpus else ()
