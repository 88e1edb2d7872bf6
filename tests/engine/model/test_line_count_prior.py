from dataclasses import replace
from itertools import islice
from math import log

import numpy as np
import pytest

from engine.generation import (
    Constraints,
    Request,
    Sampling,
    compute_token_perplexity,
    items,
    score_tokens,
    tokenize_text,
)
from engine.layout import END_MARK, Layout
from engine.model.line_count_prior import LineCountPrior
from engine.model.scoring import score_corpus
from engine.store import load_model, save_model
from engine.tokens import CharacterTokenizer, encode_split
from tests.factories import make_corpus, make_fixed_snapshot, make_model, make_random_snapshot

POEMS = Layout.ITEMS.join_segments(["ab\nb\na\nbb\na"] * 60)
CORPUS = make_corpus((0, POEMS, POEMS[:24] + "a\nb" + END_MARK, ""), layout="items")


def add_prior(snapshot, corpus=CORPUS):
    text = encode_split(snapshot.tokenizer, corpus, "train")
    poems = corpus.layout.split_segments(corpus.documents[0].train)
    return replace(snapshot, line_count_prior=LineCountPrior.fit(text, poems))


@pytest.mark.parametrize(("last_line", "min_count", "max_count"), [("a.", 95, 100), ("a", 5, 45)])
def test_last_line_ends_a_sentence_if_the_corpus_items_do(
    last_line, min_count, max_count, tmp_path
):
    corpus = make_corpus(
        (0, Layout.ITEMS.join_segments([f"a.\na\n{last_line}"] * 60), "", ""), layout="items"
    )
    stateless = make_fixed_snapshot({"a": 0.65, ".": 0.25, "\n": 0.08, END_MARK: 0.02}, "items")
    save_model(make_model(add_prior(stateless, corpus)), tmp_path / "m.safetensors")
    snapshot = load_model(tmp_path / "m.safetensors").snapshot
    poems = list(islice(items(snapshot, Request("aa", Sampling(1))), 100))
    is_complete = [poem.endswith(".") and poem.count("\n") <= 2 for poem in poems]
    assert min_count <= sum(is_complete) <= max_count
    assert all(poem.startswith("aa") for poem in poems)
    assert poems[:3] == list(islice(items(snapshot, Request("aa", Sampling(1))), 3))


@pytest.mark.parametrize("constraints", [Constraints(), Constraints(ends_with="ab")])
def test_prior_gives_items_the_line_count_of_the_corpus(constraints, tmp_path):
    stateless = make_fixed_snapshot({"a": 0.45, "b": 0.45, "\n": 0.08, END_MARK: 0.02}, "items")
    save_model(make_model(add_prior(stateless)), tmp_path / "m.safetensors")

    def count_five_line_items(snapshot):
        search = items(snapshot, Request(sampling=Sampling(1), constraints=constraints))
        return sum(poem.count("\n") == 4 for poem in islice(search, 100))

    assert count_five_line_items(stateless) < 25
    assert count_five_line_items(load_model(tmp_path / "m.safetensors").snapshot) > 65


def test_corpus_score_equals_the_token_scores():
    without_prior = replace(
        make_random_snapshot(CharacterTokenizer().extend_vocabulary([POEMS]), pointer=6),
        layout=Layout.ITEMS,
    )
    snapshot = add_prior(without_prior)
    loss = score_corpus(snapshot, CORPUS, "valid")[0].loss
    scores = score_tokens(snapshot, Request(), tokenize_text(snapshot, CORPUS.documents[0].valid))
    assert loss == pytest.approx(log(compute_token_perplexity(scores)), abs=1e-5)
    assert loss != pytest.approx(score_corpus(without_prior, CORPUS, "valid")[0].loss, abs=0.01)


def test_prior_preserves_the_total_probability():
    snapshot = add_prior(make_fixed_snapshot({"a": 0.4, "b": 0.4, END_MARK: 0.2}, "items"))
    logits = np.log(np.full(5, 0.2, np.float32))
    snapshot.line_count_prior.adjust_logits(logits, 4)
    assert np.exp(logits).sum() == pytest.approx(1)
    assert np.exp(logits[snapshot.boundary_id]) > 0.39
