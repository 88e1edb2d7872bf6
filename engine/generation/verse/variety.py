"""A logits processor that keeps a new line from repeating the words of the other lines."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import override

import numpy as np

from engine.generation.logits_processor import LogitsProcessor
from engine.model import FloatArray, Snapshot
from engine.tokens import START_ID

MIN_CONTENT_WORD_LENGTH = 4
# Nats that are subtracted from a token's logit.
_TOKEN_PENALTY = 0.8  # for each occurrence of a token that is long enough to be a content word
_BIGRAM_PENALTY = 1.5  # for each occurrence after the same token
_LINE_TOKEN_PENALTY = 2.0  # for each occurrence of a content word in the line itself


class VarietyProcessor(LogitsProcessor):
    """Penalizes the tokens and the token bigrams of `lines`. It is for words and subwords."""

    def __init__(self, snapshot: Snapshot, lines: Sequence[str], prefix: str) -> None:
        tokenizer = snapshot.tokenizer
        tokens = tokenizer.encode("\n" + "\n".join(lines)).tolist()
        has_letters = {token: tokenizer.token_texts[token][-1:].isalpha() for token in tokens}
        self._token_texts = tokenizer.token_texts
        token_counts = Counter(filter(self._is_content_word, tokens))
        self._tokens = np.array([*token_counts], int)
        self._penalties = _TOKEN_PENALTY * np.array([*token_counts.values()], np.float32)
        self._successors = defaultdict[int, list[int]](list)
        for token, next_token in pairwise(tokens):
            if has_letters[next_token]:
                self._successors[token].append(next_token)
        self._line_tokens: tuple[int, ...] = ()  # its content words
        self._last_token = (START_ID, *tokenizer.encode(prefix).tolist())[-1]

    @override
    def process(self, logits: FloatArray) -> None:
        logits[self._tokens] -= self._penalties
        for token in self._successors.get(self._last_token, ()):
            logits[token] -= _BIGRAM_PENALTY
        for token in self._line_tokens:
            logits[token] -= _LINE_TOKEN_PENALTY

    @override
    def advance(self, token: int) -> None:
        self._last_token = token
        if self._is_content_word(token):
            self._line_tokens += (token,)

    def _is_content_word(self, token: int) -> bool:
        return len(self._token_texts[token].strip()) >= MIN_CONTENT_WORD_LENGTH
