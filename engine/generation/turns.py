"""The logits processor that keeps a conversation to its speakers' turns."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf
from typing import override

import numpy as np

from engine.corpus.privacy.contacts import ALIAS_PREFIX
from engine.generation.addressing import find_addressee
from engine.generation.logits_processor import LogitsProcessor, mask_logits_except
from engine.generation.request import Request
from engine.model import FloatArray, Snapshot
from engine.tokens import START_ID, UNKNOWN_ID, IntArray


class TurnProcessor(LogitsProcessor):
    """Makes each line of a conversation start with `Name:`, for one of the model's speakers.

    Unless the request is plain, the speaker whom a turn addresses by name takes the next one, and
    no message is empty.
    """

    def __init__(self, snapshot: Snapshot, request: Request, prompt_ids: Sequence[int]) -> None:
        """`prompt_ids` starts with the boundary token, `START_ID`."""
        self._snapshot, self._is_plain = snapshot, request.plain
        self._token_texts = snapshot.tokenizer.token_texts
        self._names = _encode_speaker_names(snapshot)
        self._alias_tokens = _find_alias_tokens(snapshot)
        self._control_tokens = _find_control_tokens(snapshot)
        self._turn: tuple[int, ...] = ()  # the tokens of the current line
        self._suffixes: list[list[int]] = []  # the remaining tokens of each name that still matches
        self._has_name = self._has_message = False
        line_starts = [index for index, token in enumerate(prompt_ids) if token == START_ID]
        for token in prompt_ids[line_starts[-2:][0] :]:  # the previous turn and the current one
            self.advance(token)

    @override
    def process(self, logits: FloatArray) -> None:
        if self._alias_tokens and not self._turn:
            logits[self._alias_tokens[0]] = np.logaddexp.reduce(logits[self._alias_tokens])
        if not self._is_plain:
            logits[self._control_tokens] = -inf
        if self._suffixes:
            mask_logits_except(logits, [suffix[0] for suffix in self._suffixes])
        elif self._has_name and not (self._has_message or self._is_plain):
            logits[START_ID] = -inf

    @override
    def advance(self, token: int) -> None:
        if token == START_ID:
            name = None if self._is_plain else self._names.get(self._find_addressee() or "")
            self._suffixes = [name] if name else list(self._names.values())
            self._turn, self._has_name, self._has_message = (), False, False
            return
        self._turn += (token,)
        if self._suffixes:
            suffixes = [suffix[1:] for suffix in self._suffixes if suffix[0] == token]
            self._suffixes = suffixes if all(suffixes) else []  # an empty one is a complete name
        if not self._has_message:
            text = self._token_texts[token]
            if not self._has_name:
                _, colon, text = text.partition(":")
                self._has_name = bool(colon)
            self._has_message = bool(text.strip())

    def _find_addressee(self) -> str | None:
        decode_token = self._snapshot.tokenizer.encode_prompt("").decode_token
        return find_addressee("".join(map(decode_token, self._turn)), self._snapshot.speakers)


@lru_cache(maxsize=2)
def _encode_speaker_names(snapshot: Snapshot) -> dict[str, list[int]]:
    """Return the tokens of `Name:` by speaker, for the names that the vocabulary covers."""
    names = {name: snapshot.tokenizer.encode(f"{name}:").tolist() for name in snapshot.speakers}
    return {name: tokens for name, tokens in names.items() if UNKNOWN_ID not in tokens}


@lru_cache(maxsize=2)
def _find_control_tokens(snapshot: Snapshot) -> IntArray:
    """Return a subword model's control bytes, some of which break a line without `START_ID`."""
    texts = enumerate(snapshot.tokenizer.token_texts)
    return np.flatnonzero([text in ("", "\n") and token != START_ID for token, text in texts])


@lru_cache(maxsize=2)
def _find_alias_tokens(snapshot: Snapshot) -> list[int]:
    """Return the first token of an alias, then the tokens whose probability is added to it.

    An export replaces phone numbers with aliases, but the weights still predict their "+".
    """
    aliases = [name for name in snapshot.speakers if name.startswith(ALIAS_PREFIX)]
    if not aliases:
        return []
    tokenizer = snapshot.tokenizer
    plus_tokens = [
        token
        for token, token_text in enumerate(tokenizer.token_texts)
        if token_text.startswith("+")
    ]
    return [tokenizer.encode(aliases[0]).item(0), *plus_tokens]
