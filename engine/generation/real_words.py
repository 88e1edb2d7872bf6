"""Keeping generated words to those of the corpus, the request or the language's word list."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, override

from engine.generation.guards import TextGuard
from engine.generation.prompts import MAX_PROMPT_CHARACTERS
from engine.generation.request import Request, has_excluded_text, join_user_texts
from engine.generation.stored_form import get_active_form
from engine.language.lexicon import Lexicon
from engine.language.tables import load_table
from engine.language.words import INNER_CAPITAL, WORD, normalize_text, split_words
from engine.model import Snapshot

_PROMPT_TAIL_CHARACTERS = 200
# Replaces a last word that is no prefix of any word. It is a number, which may take any suffix.
_UNCONSTRAINED_WORD = "0"
_OPENING_QUOTE = re.compile(r"‘|(?<![^\s\"“(])'")


def build_lexicon(snapshot: Snapshot, request: Request) -> Lexicon | None:
    """Return the words that `request` may generate, or None if any string is allowed."""
    form, constraints = get_active_form(snapshot, request), request.constraints
    if not form.language or snapshot.tokenizer.level == "word":
        return None
    request = replace(request, prompt=request.prompt[-MAX_PROMPT_CHARACTERS:])
    user_words = sorted([*form.words, *split_words(join_user_texts(snapshot, request))])
    listed_words = _list_allowed_words(form.language, constraints.exclude)
    return Lexicon(form.language, listed_words, _remove_excluded(user_words, constraints.exclude))


@lru_cache(maxsize=2)
def _list_allowed_words(language: str, excluded_texts: tuple[str, ...]) -> Sequence[str]:
    return _remove_excluded(load_table(language, "words"), excluded_texts)


def _remove_excluded(words: Sequence[str], excluded_texts: tuple[str, ...]) -> Sequence[str]:
    """Filter `words`, so that no word is started that `ExclusionGuard` would reject later."""
    if not excluded_texts:
        return words
    return [word for word in words if not has_excluded_text(word, excluded_texts)]


class _WordState(NamedTuple):
    last_word: str = ""  # which may be incomplete
    is_in_quotes: bool = False  # the line has an opening single quote


class RealWordGuard(TextGuard[_WordState]):
    """Rejects a token that ends a word outside `lexicon`, or after which none can be completed."""

    def __init__(self, snapshot: Snapshot, request: Request, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        super().__init__(snapshot, _WordState(), request.prompt[-_PROMPT_TAIL_CHARACTERS:])

    @override
    def is_allowed(self, token: int) -> bool:
        is_text_allowed = super().is_allowed(token)
        text, pending_bytes = self._decode_token(token, self._pending_bytes)
        if text:
            return is_text_allowed
        # A token without text must begin a character that can follow, or it could recur forever.
        word, lexicon = self._state.last_word.lower(), self._lexicon
        can_follow = not word or lexicon.has_word(word) or lexicon.has_non_ascii_suffix(word)
        return can_follow and len(pending_bytes) > len(self._pending_bytes)

    @override
    def consume_text(self, state: _WordState, text: str) -> tuple[_WordState, bool]:
        text = state.last_word + text.replace("’", "'")
        words = WORD.findall(text)
        last_word = words.pop() if words and text.endswith(words[-1]) else ""
        lexicon, is_in_quotes = self._lexicon, state.is_in_quotes

        def is_quoted_word(word: str) -> bool:
            return (
                is_in_quotes and len(word) > 2 and word[-1] == "'" and lexicon.has_word(word[:-1])
            )

        def is_valid(word: str, is_listed: Callable[[str], bool]) -> bool:
            key = word.lower()
            if INNER_CAPITAL.search(word) and not lexicon.has_user_prefix(key.partition("'")[0]):
                return word[0].isdigit()
            return is_listed(key) or is_quoted_word(key)

        is_allowed = all(is_valid(word, lexicon.has_word) for word in words)
        if last_word and not is_valid(last_word, lexicon.has_prefix):
            last_word, is_allowed = _UNCONSTRAINED_WORD, False
        _, line_feed, line = text.rpartition("\n")
        has_open_quote = (is_in_quotes and not line_feed) or bool(_OPENING_QUOTE.search(line))
        return _WordState(last_word, has_open_quote), is_allowed


def has_incomplete_last_word(text: str, lexicon: Lexicon) -> bool:
    """Return True if `text` ends in the beginning of a word of `lexicon`."""
    text = normalize_text(text)
    last_word = "".join(WORD.findall(text)[-1:])
    is_incomplete = lexicon.has_prefix(last_word) and not lexicon.has_word(last_word)
    return bool(last_word) and text.endswith(last_word) and is_incomplete
