from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from engine.generation import (
    Request,
    Sampling,
    format_turn_prompt,
    generate,
    generate_batch,
    generate_texts,
    items,
    processors,
)
from engine.generation.processors import BannedTokensProcessor, RepetitionPenaltyProcessor
from engine.tokens import UNKNOWN_ID
from tests.factories import make_fixed_snapshot


class NoDoubleTokenProcessor(processors.LogitsProcessor):
    """A new stateful constraint, which bans the previous token as well as `banned_tokens`."""

    def __init__(self, banned_tokens):
        self._ban, self._previous_token = BannedTokensProcessor(banned_tokens), UNKNOWN_ID

    def process(self, logits):
        self._ban.process(logits)
        logits[self._previous_token] = -np.inf

    def advance(self, token):
        self._previous_token = token


def join_tokens(tokens):
    return "".join(decoded.text for decoded in tokens)


def compute_weights(processor):
    logits = np.zeros(5, np.float32)
    processor.process(logits)
    return np.exp(logits)


def test_new_processor_applies_to_streams_batches_and_items(monkeypatch):
    monkeypatch.setattr(processors, "BannedTokensProcessor", NoDoubleTokenProcessor)
    snapshot = make_fixed_snapshot({"a": 0.4, "b": 0.3, "c": 0.2, "\n": 0.1}, "list")
    request = Request(sampling=Sampling(1), length=40)
    texts = [generate(snapshot, replace(request, seed=seed)) for seed in range(20)]
    assert [*map(join_tokens, generate_batch(snapshot, request, 20))] == texts
    texts += islice(items(snapshot, request), 50)
    assert len(texts) == 70
    assert not any(left == right for text in texts for left, right in pairwise(text))


def test_penalty_divides_the_weight_once_for_each_repeated_ngram():
    processor = RepetitionPenaltyProcessor(2, 2, prompt_ids=[2, 3, 2, 3, 2, 4, 1, 1, 2])
    assert compute_weights(processor) == pytest.approx([1, 1, 1, 1 / 4, 1 / 2])


def test_penalty_ignores_ngrams_outside_its_window():
    processor = RepetitionPenaltyProcessor(2, 2, prompt_ids=[2, 3, *[1] * 1000, 2, 4, 2])
    assert compute_weights(processor) == pytest.approx([1, 1, 1, 1, 1 / 2])


def test_forked_penalty_advances_independently():
    original = RepetitionPenaltyProcessor(2, 2, prompt_ids=[2, 3, 2])
    fork = original.fork()
    fork.advance(4)
    assert compute_weights(original) == pytest.approx([1, 1, 1, 1 / 2, 1])
    fork.advance(2)
    assert compute_weights(fork) == pytest.approx([1, 1, 1, 1 / 2, 1 / 2])


def test_penalty_breaks_a_greedy_loop():
    snapshot = make_fixed_snapshot({"a": 0.5, "b": 0.3, "c": 0.15, "d": 0.05})
    assert generate(snapshot, Request(sampling=Sampling(0), length=40)) == "a" * 40
    request = Request(sampling=Sampling(0, repetition_penalty=2), length=13)
    assert generate(snapshot, request) == "a" * 12 + "b"


def test_each_turn_starts_with_a_speaker_name():
    snapshot = make_fixed_snapshot(dict.fromkeys("abc: \n", 1 / 6), "conversation")
    snapshot = replace(snapshot, speakers=("ab", "ab c", "cc", "outside the vocabulary"))
    request = Request(sampling=Sampling(1), length=3000, finish_sentence=True)
    for tokens in islice(generate_texts(snapshot, request), 2):
        turns = join_tokens(tokens).splitlines()
        assert {turn.partition(":")[0] for turn in turns} == {"ab", "ab c", "cc"}


def test_turn_prompt_ends_with_the_speaker_name():
    assert format_turn_prompt("ab: c\n", "cc") == "ab: c\ncc:"
