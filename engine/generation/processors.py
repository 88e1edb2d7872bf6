"""Logits processors: the masks and penalties that both decoding loops apply before sampling.

To add a constraint, subclass `LogitsProcessor`, or `TextGuard` for one on the decoded text, and add
it in `build_logits_processors`.
"""

from collections import deque
from collections.abc import Iterable
from copy import copy
from math import inf, log
from typing import Self, override

from engine.generation.guards import ExclusionGuard, LoopGuard
from engine.generation.logits_processor import LogitsProcessor, mask_logits_except
from engine.generation.real_words import RealWordGuard, build_lexicon
from engine.generation.request import Request
from engine.generation.stored_form import get_active_form
from engine.generation.turns import TurnProcessor
from engine.generation.word_filter import OffensiveWordGuard
from engine.model import FloatArray, Snapshot
from engine.tokens import UNKNOWN_ID, IntArray
from engine.tokens.protocol import EncodedPrompt

_PENALTY_WINDOW_TOKENS = 1000


def build_logits_processors(
    snapshot: Snapshot,
    request: Request,
    prompt: EncodedPrompt,
    is_streamed: bool = True,
) -> list[LogitsProcessor]:
    """Return the processors for a sequence that continues `prompt`, in order of priority.

    Unless `is_streamed`, offensive words are not masked: the caller filters the finished text.
    """
    prompt_ids = (snapshot.boundary_id, *prompt.ids.tolist())
    processors: list[LogitsProcessor] = [BannedTokensProcessor(UNKNOWN_ID)]
    if prompt.allowed_first_ids is not None:
        processors.append(FirstTokenProcessor(prompt.allowed_first_ids))
    if snapshot.speakers:
        processors.append(TurnProcessor(snapshot, request, prompt_ids))
    if (penalty := request.sampling.repetition_penalty) > 1:
        ngram_length = snapshot.tokenizer.repeat_length
        processors.append(RepetitionPenaltyProcessor(penalty, ngram_length, prompt_ids))
    if is_streamed:
        processors.append(OffensiveWordGuard(snapshot, request))
    if request.constraints.exclude:
        processors.append(ExclusionGuard(snapshot, request))
    if lexicon := build_lexicon(snapshot, request):
        processors.append(RealWordGuard(snapshot, request, lexicon))
    if recurrence := get_active_form(snapshot, request).recurrence:
        processors.append(LoopGuard(snapshot, request, recurrence))
    return processors


class BannedTokensProcessor(LogitsProcessor):
    """Masks one token or a fixed set. An int is a faster index than an array."""

    is_stateful = False

    def __init__(self, banned_tokens: int | IntArray) -> None:
        self._banned_tokens = banned_tokens

    @override
    def process(self, logits: FloatArray) -> None:
        logits[..., self._banned_tokens] = -inf

    @override
    def advance(self, token: int) -> None:
        pass


class FirstTokenProcessor(LogitsProcessor):
    """Restricts the first token to those that can follow the end of the prompt (token healing)."""

    applies_to_lookahead = True

    def __init__(self, allowed_tokens: IntArray) -> None:
        self._allowed_tokens = allowed_tokens

    @override
    def process(self, logits: FloatArray) -> None:
        if self.is_stateful:
            mask_logits_except(logits, self._allowed_tokens)

    @override
    def advance(self, token: int) -> None:
        self.is_stateful = False


class RepetitionPenaltyProcessor(LogitsProcessor):
    """Divides a token's weight by `penalty`, once for each recent n-gram that it would repeat.

    A penalty on single tokens would suppress frequent ones, such as "e" and "the".
    """

    def __init__(self, penalty: float, ngram_length: int, prompt_ids: Iterable[int]) -> None:
        self._log_penalty = log(penalty)
        self._history: deque[int] = deque(maxlen=ngram_length - 1)
        self._window: deque[tuple[tuple[int, ...], int]] = deque()  # (history, token) pairs
        self._successor_counts: dict[tuple[int, ...], dict[int, int]] = {}  # by history
        for token in prompt_ids:
            self.advance(token)

    @override
    def process(self, logits: FloatArray) -> None:
        for token, count in self._successor_counts.get(tuple(self._history), {}).items():
            logits[token] -= self._log_penalty * count

    @override
    def advance(self, token: int) -> None:
        history = tuple(self._history)
        self._window.append((history, token))
        self._update_count(history, token, 1)
        self._history.append(token)
        if len(self._window) > _PENALTY_WINDOW_TOKENS:
            self._update_count(*self._window.popleft(), -1)

    @override
    def fork(self) -> Self:
        fork = copy(self)
        fork._history, fork._window = self._history.copy(), self._window.copy()
        fork._successor_counts = {
            history: counts.copy() for history, counts in self._successor_counts.items()
        }
        return fork

    def _update_count(self, history: tuple[int, ...], token: int, increment: int) -> None:
        counts = self._successor_counts.setdefault(history, {})
        counts[token] = counts.get(token, 0) + increment
        if not counts[token]:
            del counts[token]
            if not counts:
                del self._successor_counts[history]
