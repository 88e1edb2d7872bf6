from dataclasses import replace
from itertools import pairwise, product
from math import exp, log

import numpy as np
import pytest

from engine.errors import UserError
from engine.generation import (
    Request,
    Sampling,
    compute_token_perplexity,
    predict_next_tokens,
    score_tokens,
    tokenize_text,
)
from engine.layout import Layout
from engine.model.inference import InferenceState
from engine.model.scoring import sample_spans, score_corpus, score_segments
from engine.tokens import UNKNOWN_ID, WordTokenizer, encode_split
from tests.factories import make_corpus, make_fixed_snapshot, make_prose, make_random_snapshot


def score_text(snapshot, text, **options):
    return score_corpus(snapshot, make_corpus((0, "", "", text)), "test", **options)[0]


def test_source_of_known_entropy_scores_its_entropy():
    snapshot = make_fixed_snapshot({"a": 0.5, "b": 0.25, "c": 0.25})
    score = score_text(snapshot, "abac" * 2500)
    assert score.tokens == 10_000
    assert score.bits_per_character == pytest.approx(1.5, abs=1e-5)
    assert score.perplexity == pytest.approx(2**1.5, abs=1e-4)


@pytest.mark.parametrize(
    "shape", [{}, {"layers": 2, "ngram_buckets": 50, "tied": True, "pointer": 90}]
)
def test_batched_spans_score_the_same_as_a_single_pass(shape):
    # As lines, since generated prose begins after a full paragraph break.
    snapshot, text = replace(make_random_snapshot(**shape), layout=Layout.LINES), make_prose(40)
    # With its forget gates nearly open, the model remembers for about ten tokens.
    bias = snapshot.weights["lstm0.bias"] + np.repeat(np.float32([-2, 2.2, 0, 0]), 10)
    overrides = {"lstm0.bias": bias, "lstm0.recurrent": snapshot.weights["lstm0.recurrent"] / 10}
    snapshot = replace(snapshot, weights=snapshot.weights | overrides)
    token_perplexity = compute_token_perplexity(
        score_tokens(snapshot, Request(), tokenize_text(snapshot, text))
    )
    assert score_text(snapshot, text).loss == pytest.approx(log(token_perplexity), abs=2e-6)


@pytest.mark.parametrize("sentinel_score", [-200, 0, 200])
def test_streaming_and_scoring_agree_for_any_pointer_sentinel(sentinel_score):
    snapshot = make_random_snapshot(pointer=8)
    bias = snapshot.weights["pointer_bias"].copy()
    bias[-2] = sentinel_score
    weights = snapshot.weights | {"pointer_bias": bias}
    snapshot = replace(snapshot, weights=weights, layout=Layout.LINES)
    ids = snapshot.tokenizer.encode("abaabca").tolist()
    state = InferenceState(snapshot.inference_model, snapshot.embed_voices(()))
    losses = []
    for token, target in pairwise([snapshot.boundary_id, *ids]):
        logits = state.forward_token((token,), line_count=0)
        losses.append(np.logaddexp.reduce(logits) - logits[target])
    assert score_text(snapshot, "abaabca").loss == pytest.approx(np.mean(losses), rel=1e-5)


def test_a_window_resets_the_state():
    snapshot = make_random_snapshot()
    single_line_loss = score_text(snapshot, "The fox\n").loss
    assert score_text(snapshot, "The fox\n" * 9, window_length=8).loss == pytest.approx(
        single_line_loss, abs=1e-6
    )
    assert score_text(snapshot, "The fox\n" * 9).loss != pytest.approx(single_line_loss, abs=1e-4)


def test_source_is_scored_in_its_voice_unless_overridden():
    snapshot = make_random_snapshot(voices=("one", "two"))
    corpus = make_corpus((1, "", "", "The fox"), voices=("Two", "other"))
    voice_score = score_corpus(snapshot, corpus, "test")[0]
    assert voice_score == score_text(snapshot, "The fox", voice_mix=(("two", 3),))
    assert voice_score != score_text(snapshot, "The fox")


def make_unknown_biased_snapshot():
    """Return a word model that predicts `UNKNOWN_ID` almost always."""
    snapshot = make_random_snapshot(WordTokenizer().extend_vocabulary([make_prose()]))
    bias = np.where(np.arange(snapshot.architecture.vocabulary) == UNKNOWN_ID, 8, 0).astype(
        np.float32
    )
    return replace(snapshot, weights=snapshot.weights | {"output_bias": bias}, layout=Layout.LINES)


def test_unknown_words_increase_the_bits_per_character():
    snapshot, foreign_text = make_unknown_biased_snapshot(), "мельник нёс фонарь на рассвете"
    known, unknown = (
        score_text(snapshot, "the miller sold the gate"),
        score_text(snapshot, foreign_text),
    )
    assert unknown.bits_per_character > known.bits_per_character > 0
    # With no known word to average over, the loss is that of the spelling.
    assert unknown.loss > 3 * known.loss and unknown.unknown_share == 1
    token_perplexity = compute_token_perplexity(
        score_tokens(snapshot, Request(), tokenize_text(snapshot, foreign_text))
    )
    assert log(token_perplexity) == pytest.approx(unknown.loss, rel=1e-5)


def make_unigram_words(**options):
    """Return a word model with probability 1/2 for `UNKNOWN_ID`, 1/4 for "a", else 1/8."""
    snapshot = make_random_snapshot(WordTokenizer(("<unk>", "\n", "a", "b"), **options))
    weights = {name: np.zeros_like(weight) for name, weight in snapshot.weights.items()}
    weights["output_bias"][:] = np.log([1 / 2, 1 / 8, 1 / 4, 1 / 8])
    return replace(snapshot, weights=weights, layout=Layout.LINES)


@pytest.mark.parametrize("raw", [False, True])
def test_perplexity_excludes_unknown_words_but_bits_include_them(raw):
    snapshot, text = make_unigram_words(raw=raw), "a zebra b a\n"
    bits = 2 + 1 + 3 + 2 + 3 + snapshot.tokenizer.compute_unknown_word_loss("zebra") / log(2)
    for score in (score_text(snapshot, text), *score_segments(snapshot, [text.strip()])):
        assert score.perplexity == pytest.approx((2 * 4 * 2 * 4) ** (1 / 4))
        assert (score.tokens, score.unknown_share) == (5, 0.2)
        assert score.bits_per_character == pytest.approx(bits / len(text))


def test_raw_data_counts_a_literal_unk_as_a_word():
    snapshot = make_unigram_words(raw=True, min_count=1)
    for text in ("a <unk> b <unk>", "a <unk> zebra b <unk>"):
        expected = pytest.approx((4 * 2 * 8 * 2) ** (1 / 4))
        assert score_text(snapshot, text).perplexity == expected
        assert (
            compute_token_perplexity(
                score_tokens(snapshot, Request(), tokenize_text(snapshot, text))
            )
            == expected
        )


@pytest.mark.parametrize("pointer", [0, 8])
def test_word_loss_matches_the_sampling_distribution(pointer):
    snapshot = make_random_snapshot(
        WordTokenizer().extend_vocabulary([make_prose()]), pointer=pointer
    )
    bias = snapshot.weights["output_bias"].copy()
    bias[UNKNOWN_ID] = 4
    weights = snapshot.weights | {"output_bias": bias}
    snapshot = replace(snapshot, weights=weights, layout=Layout.LINES)
    words, losses = ["the", "zebra", "sold", "the", "yak", "gate"], []
    for index, word in enumerate(words):
        candidates = predict_next_tokens(
            snapshot, Request(" ".join(words[:index]), Sampling(1)), 999
        )
        losses += [-log(top.probability) for top in candidates if top.text.lower() == word]
    assert len(losses) == 4
    text = " ".join(words)
    assert score_text(snapshot, text).loss == pytest.approx(np.mean(losses), rel=1e-5)
    token_perplexity = compute_token_perplexity(
        score_tokens(snapshot, Request(), tokenize_text(snapshot, text))
    )
    assert log(token_perplexity) == pytest.approx(np.mean(losses), rel=1e-5)


def test_spelling_probabilities_sum_to_at_most_one():
    tokenizer = WordTokenizer().extend_vocabulary(["a a b b ab ab"])
    words = ("".join(letters) for size in range(1, 9) for letters in product("abc", repeat=size))
    unknown = [
        exp(-tokenizer.compute_unknown_word_loss(word))
        for word in words
        if not tokenizer.has_word(word)
    ]
    assert 0.01 < sum(unknown) <= 1


def test_literal_unk_has_no_spelling_loss_in_raw_data():
    tokenizer = WordTokenizer(raw=True, min_count=1).extend_vocabulary(["a <unk> b"])
    text = encode_split(tokenizer, make_corpus((0, "", "a <unk> c <unk>", "")), "valid")
    assert (text.unknown_word_losses > 0).tolist() == [False, True, False]
    assert text.sum_unknown_word_losses(np.array([0]), np.array([2])) == 0
    assert text.sum_unknown_word_losses(np.array([2]), np.array([3])) == text.unknown_word_losses[1]


def test_token_scores_reset_the_state_at_each_item():
    snapshot, text = replace(make_random_snapshot(), layout=Layout.LIST), "The fox\nsold\nThe fox\n"
    scores = score_tokens(snapshot, Request(), tokenize_text(snapshot, text))
    assert [score.probability for score in scores[:8]] == [
        score.probability for score in scores[-8:]
    ]
    corpus_score = score_corpus(snapshot, make_corpus((0, "", "", text), layout="list"), "test")[0]
    assert log(compute_token_perplexity(scores)) == pytest.approx(corpus_score.loss, abs=1e-5)


def test_empty_part_is_rejected():
    with pytest.raises(UserError, match="`split`"):
        score_text(make_random_snapshot(), "")


def test_a_larger_sample_contains_a_smaller_one():
    text = encode_split(
        make_random_snapshot().tokenizer, make_corpus((0, make_prose(), "", "")), "train"
    )
    small, large = sample_spans(text, 500), sample_spans(text, 3000)
    assert 500 <= (small.end - small.score_start).sum() < 600
    assert np.isin(small.score_start, large.score_start).all()


def test_score_segments_scores_lines_independently():
    snapshot = make_fixed_snapshot({"a": 0.5, "b": 0.25, "\n": 0.25})
    scores = score_segments(snapshot, ["bb", "a", "aaa"])
    assert [score.tokens for score in scores] == [3, 2, 4]
    assert [score.bits_per_character for score in scores] == pytest.approx([2, 1.5, 1.25])
    multiline_scores = score_segments(replace(snapshot, layout=Layout.LIST), ["a\nb"])
    assert [score.tokens for score in multiline_scores] == [4]
    with pytest.raises(UserError, match="`score_segments`"):
        score_corpus(snapshot, make_corpus((0, "", "", "a\nb\x03"), layout="items"), "test")
