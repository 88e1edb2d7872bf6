from dataclasses import replace

import numpy as np
import pytest

from engine.generation import Request, generate, prefetch_prompt
from engine.generation.prompts import compute_prefix_state
from engine.model.architecture import gather_contexts
from engine.model.inference import InferenceState
from tests.factories import make_prose, make_random_snapshot

TEXT = make_prose(4)


@pytest.fixture
def snapshot():
    return make_random_snapshot(layers=2, ngram_buckets=64, pointer=40, voices=("one",))


@pytest.fixture
def forwarded_counts(monkeypatch):
    counts, forward = [], InferenceState.forward_sequence
    monkeypatch.setattr(
        InferenceState,
        "forward_sequence",
        lambda self, context: counts.append(context.shape[1]) or forward(self, context),
    )
    return counts


def compute_next_logits(state):
    return state.select_rows(0).forward_token((3, 4, 5, 6), line_count=0)


def test_prefix_cache_gives_bit_identical_logits(snapshot):
    ids = tuple(snapshot.tokenizer.encode(TEXT).tolist())
    lengths = (0, 1, 31, 32, 33, 200, 201, 192, 150, 420, 64)
    cached_logits = [
        compute_next_logits(compute_prefix_state(snapshot, (), ids[:end])) for end in lengths
    ]
    for end, logits in zip(lengths, cached_logits, strict=True):
        uncached_snapshot = replace(snapshot)  # the cache is keyed by identity
        state = compute_prefix_state(uncached_snapshot, (), ids[:end])
        assert np.array_equal(compute_next_logits(state), logits)
    single_pass = InferenceState(snapshot.inference_model, snapshot.embed_voices(()))
    single_pass.forward_sequence(gather_contexts(np.array(ids), np.arange(420), 0, 4))
    assert compute_next_logits(single_pass) == pytest.approx(cached_logits[-2], abs=1e-4)


def test_editing_the_end_recomputes_at_most_one_block(snapshot, forwarded_counts):
    prefetch_prompt(snapshot, Request(TEXT[:400]))
    for end in (*range(401, 470), *range(469, 430, -1)):
        forwarded_counts.clear()
        generate(snapshot, Request(TEXT[:end], length=1))
        assert sum(forwarded_counts) <= 32


def test_another_voice_or_prefix_misses_the_cache(snapshot, forwarded_counts):
    for request in (Request(TEXT), Request(TEXT, voices=(("one", 1),)), Request("a" + TEXT[1:])):
        forwarded_counts.clear()
        generate(snapshot, replace(request, length=1))
        assert sum(forwarded_counts) == len(TEXT)
