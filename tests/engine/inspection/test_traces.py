from dataclasses import replace

import numpy as np
import pytest

from engine.generation import Request, score_tokens, tokenize_text
from engine.inspection import trace_tokens
from engine.inspection.traces import compute_cell_values
from engine.layout import END_MARK, Layout
from engine.tokens import UNKNOWN_ID, CharacterTokenizer, SubwordTokenizer, WordTokenizer
from tests.factories import make_prose, make_random_snapshot

TOKENIZERS = [
    CharacterTokenizer().extend_vocabulary([make_prose()]),
    WordTokenizer().extend_vocabulary([make_prose()]),
    SubwordTokenizer.learn([make_prose()], 40),
]


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=lambda tokenizer: tokenizer.level)
def test_last_layer_signals_reproduce_the_token_probabilities(tokenizer):
    snapshot = make_random_snapshot(
        tokenizer, layers=2, norm=False, ngram_buckets=32, voices=("one",)
    )
    snapshot, voices = replace(snapshot, layout=Layout.LINES), (("one", 1),)
    tokens = tokenize_text(snapshot, make_prose(4))
    value, _, _, output_gate = (
        trace_tokens(snapshot, voices, tokens).signals[:, :, 10:].swapaxes(0, 1)
    )
    weights = np.exp(snapshot.inference_model.compute_logits(value * output_gate, None, 0))
    if tokenizer.level == "word":
        weights[:, UNKNOWN_ID] = 0  # a word's probability is conditioned on its being known
    actual = [
        row[decoded.token] / row.sum() for row, decoded in zip(weights, tokens[1:], strict=False)
    ]
    scores = score_tokens(snapshot, Request(voices=voices), tokens)[1:]
    assert actual == pytest.approx([score.probability for score in scores], rel=1e-3)


def test_closed_gate_is_recorded_at_its_signal_index():
    snapshot = make_random_snapshot()
    for signal, keras_gate_index in ((1, 0), (2, 1), (3, 3)):
        bias = np.zeros((4, 10), np.float32)
        bias[keras_gate_index] = -30
        closed = replace(snapshot, weights=snapshot.weights | {"lstm0.bias": bias.ravel()})
        gates = trace_tokens(closed, (), tokenize_text(closed, "The fox")).signals.mean(axis=(0, 2))
        assert [gate for gate in (1, 2, 3) if gates[gate] < 0.01] == [signal]


@pytest.mark.parametrize("layout", [Layout.LIST, Layout.ITEMS])
def test_items_reset_the_state_and_the_pointer(layout):
    snapshot = make_random_snapshot(
        CharacterTokenizer().extend_vocabulary([make_prose(), END_MARK]), pointer=9
    )
    snapshot = replace(snapshot, layout=layout)
    trace = trace_tokens(
        snapshot, (), tokenize_text(snapshot, layout.join_segments(["fox", "a sailor", "fox"]))
    )
    assert trace.signals[13:] == pytest.approx(trace.signals[:4], abs=1e-6)
    assert trace.attention[13:16, 13:16] == pytest.approx(trace.attention[:3, :3], abs=1e-6)
    assert not trace.attention[13:, :13].any()


def test_attention_equals_the_copy_probability():
    snapshot = replace(make_random_snapshot(pointer=9), layout=Layout.LINES)
    zero_head = {name: np.zeros_like(snapshot.weights[name]) for name in ("output", "output_bias")}
    snapshot = replace(snapshot, weights=snapshot.weights | zero_head)
    tokens = tokenize_text(snapshot, make_prose(5))  # longer than one chunk
    ids = np.array([decoded.token for decoded in tokens])
    attention = trace_tokens(snapshot, (), tokens).attention
    assert not np.triu(attention, 1).any() and not np.tril(attention, -9).any()
    copied = (attention[:-1] * (ids == ids[1:, None])).sum(axis=1)
    vocabulary_probability = (1 - attention[:-1].sum(axis=1)) / snapshot.architecture.vocabulary
    expected = [score.probability for score in score_tokens(snapshot, Request(), tokens)[1:]]
    assert copied + vocabulary_probability == pytest.approx(expected, rel=1e-3)


def test_batched_texts_have_the_same_values_as_single_texts():
    snapshot = make_random_snapshot(layers=2, ngram_buckets=32)
    texts = [tokenize_text(snapshot, text) for text in (make_prose(2), "", "A fox")]
    expected = np.concatenate([trace_tokens(snapshot, (), text).signals[:, 0] for text in texts])
    assert compute_cell_values(snapshot, (), texts) == pytest.approx(expected, abs=1e-5)
