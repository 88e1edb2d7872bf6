"""Lazy logits processors that constrain the decoded text: excluded strings and looping lines."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, override

from engine.form.records import MAX_REPEATED_FRACTION, LineRecurrence
from engine.generation.logits_processor import LogitsProcessor
from engine.generation.prompts import MAX_PROMPT_CHARACTERS
from engine.generation.request import Request, has_excluded_text
from engine.generation.token_texts import get_token_texts
from engine.language.words import normalize_line
from engine.layout import END_MARK
from engine.model import Snapshot

_MAX_LINE_CHARACTERS = 200  # longer lines are compared by their starts
_MAX_ITEM_WINDOW_LINES = 400


class TextGuard[State](LogitsProcessor):
    """An automaton over the decoded text, whose states are immutable."""

    is_lazy = True

    def __init__(self, snapshot: Snapshot, initial_state: State, prompt_tail: str) -> None:
        token_texts = get_token_texts(snapshot)
        self._decode_token = token_texts.decode
        self._state, _ = self.consume_text(initial_state, prompt_tail + token_texts.word_suffix)
        self._pending_bytes = b""
        self._last_query: tuple[int, State, bytes] | None = None  # which `advance` reuses

    @abstractmethod
    def consume_text(self, state: State, text: str) -> tuple[State, bool]:
        """Return the state after `text`, and whether `text` is allowed in `state`."""

    @override
    def is_allowed(self, token: int) -> bool:
        text, pending_bytes = self._decode_token(token, self._pending_bytes)
        state, is_allowed = self.consume_text(self._state, text)
        self._last_query = token, state, pending_bytes
        return is_allowed

    @override
    def advance(self, token: int) -> None:
        if self._last_query is None or self._last_query[0] != token:
            self.is_allowed(token)
        assert self._last_query
        _, self._state, self._pending_bytes = self._last_query
        self._last_query = None


class ExclusionGuard(TextGuard[str]):
    """Rejects a token that completes one of `Constraints.exclude`. The state is the text's tail."""

    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        self._excluded_texts = request.constraints.exclude
        self._tail_length = max(map(len, self._excluded_texts)) - 1
        super().__init__(snapshot, "", request.prompt[-MAX_PROMPT_CHARACTERS:])

    @override
    def consume_text(self, state: str, text: str) -> tuple[str, bool]:
        text = state + text
        tail = text[max(0, len(text) - self._tail_length) :]
        is_allowed = not has_excluded_text(text, self._excluded_texts)
        # A match that remained in the tail, as from the prompt, would reject every next token.
        while not is_allowed and tail and has_excluded_text(tail, self._excluded_texts):
            tail = tail[1:]
        return tail, is_allowed


class _RecentLines(NamedTuple):
    keys: tuple[str, ...] = ()  # `normalize_line` of each completed line that has words
    current_line: str = ""
    # By the first half of a recent line: the words that must not follow it.
    banned_words: Mapping[str, Sequence[str]] = {}


class LoopGuard(TextGuard[_RecentLines]):
    """Keeps lines from recurring more often than the corpus's do.

    Once the repeated lines reach the corpus's fraction, a line that copies the first half of a
    recent one must not copy its next word. Rejecting the line feed would only lengthen the copy, so
    that is the last resort, above `MAX_REPEATED_FRACTION`, for lines too short to have such a word.
    """

    def __init__(self, snapshot: Snapshot, request: Request, recurrence: LineRecurrence) -> None:
        self._recurrence = recurrence
        is_itemized = snapshot.layout.itemized
        self._window = _MAX_ITEM_WINDOW_LINES if is_itemized else max(1, recurrence.line_count)
        super().__init__(snapshot, _RecentLines(), request.prompt[-MAX_PROMPT_CHARACTERS:])

    @override
    def consume_text(self, state: _RecentLines, text: str) -> tuple[_RecentLines, bool]:
        if END_MARK in text:
            return _RecentLines(), True
        *lines, line = (state.current_line + text).split("\n")
        line = line[:_MAX_LINE_CHARACTERS]
        if not lines:
            is_copy = line != state.current_line and _has_banned_word(line, state.banned_words)
            return _RecentLines(state.keys, line, state.banned_words), not is_copy
        new_keys = filter(None, (normalize_line(other[:_MAX_LINE_CHARACTERS]) for other in lines))
        keys = (*state.keys, *new_keys)[-self._window :]
        repeat_count, line_count = len(keys) - len(set(keys)), self._recurrence.line_count
        max_count = self._recurrence.max_repeated_fraction * max(len(keys) + 1, line_count)
        banned_words = _index_middle_words(keys) if repeat_count + 1 > max_count else {}
        is_loop = repeat_count > MAX_REPEATED_FRACTION * len(keys) and keys[-1] in keys[:-1]
        # A line of the maximum length must be able to end, because no later token changes its key.
        can_change_key = any(map(str.strip, lines)) and len(lines[0]) < _MAX_LINE_CHARACTERS
        return _RecentLines(keys, line, banned_words), not (is_loop and can_change_key)


def _index_middle_words(keys: Sequence[str]) -> dict[str, list[str]]:
    middle_words: dict[str, list[str]] = {}
    for words in map(str.split, keys):
        if (index := len(words) // 2 + 1) < len(words):
            middle_words.setdefault(" ".join(words[:index]), []).append(words[index])
    return middle_words


def _has_banned_word(line: str, banned_words: Mapping[str, Sequence[str]]) -> bool:
    if not (banned_words and line[-1:].isalnum()):
        return False
    start, _, last_word = normalize_line(line).rpartition(" ")
    return any(word.startswith(last_word) for word in banned_words.get(start, ()))
