from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest

from engine.errors import UserError
from engine.generation import Constraints, Request, Sampling, index_corpus_items, items
from engine.layout import END_MARK, Layout
from engine.tokens import SubwordTokenizer, WordTokenizer
from tests.factories import make_corpus, make_fixed_snapshot, make_prose, make_random_snapshot

NAMES = make_fixed_snapshot({"a": 0.5, "b": 0.2, "z": 0.001, "\n": 0.299}, "list")


def generate_items(count, snapshot=NAMES, prompt="", repeats=False, **constraints):
    request = Request(prompt, Sampling(1), constraints=Constraints(**constraints))
    return list(islice(items(snapshot, request, repeats=repeats), count))


def test_items_are_new_distinct_and_start_with_the_prompt():
    snapshot = make_fixed_snapshot({"a": 0.3, "b": 0.3, "\n": 0.4}, "list")
    known = index_corpus_items(make_corpus((0, "B\nba\n", "bb\n", ""), layout="list"))
    actual = list(islice(items(snapshot, Request("b", Sampling(1)), known), 15))
    assert len(set(actual)) == 15
    assert all(item.startswith("b") and len(item) > 2 for item in actual)


def test_search_reports_its_stop_reason():
    snapshot = make_fixed_snapshot({"a": 0.1, "\n": 0.9}, "list")
    search = items(snapshot, Request("a", Sampling(0)))
    assert (list(search), "repeated" in search.stop_reason) == (["a"], True)
    search = items(NAMES, Request("a", Sampling(0)))
    assert (list(search), "without ending" in search.stop_reason) == ([], True)


def test_long_items_are_not_dropped():
    snapshot = make_fixed_snapshot({"a": 0.4995, "b": 0.4995, "\n": 0.001}, "list")
    assert max(map(len, generate_items(5, replace(snapshot, max_item_tokens=2000)))) > 400


def test_large_batches_follow_the_distribution_and_keep_the_first_items():
    bulk_items = generate_items(20_000, repeats=True)
    assert bulk_items[:50] == generate_items(50, repeats=True)
    counts = Counter(bulk_items)
    assert counts["a"] / 20_000 == pytest.approx(0.5 * 0.299 / 0.701, abs=0.01)
    assert counts["ab"] / counts["aa"] == pytest.approx(0.4, abs=0.05)


def test_improbable_constraints_are_satisfied():
    actual = generate_items(
        30, prompt="b", ends_with="zzz", contains="zbz", min_length=11, max_length=13
    )
    assert len(set(actual)) == 30
    assert all(item[0] == "b" and item.endswith("zzz") and "zbz" in item for item in actual)
    assert {len(item) for item in actual} <= {11, 12, 13}


def test_length_constraints_are_satisfied():
    assert min(map(len, generate_items(10, min_length=60))) >= 60
    actual = set(generate_items(50, ends_with="b", max_length=2))
    assert {"ab", "bb"} <= actual <= {"b", "ab", "bb", "zb"}


@pytest.mark.parametrize(
    "tokenizer",
    [SubwordTokenizer.learn([make_prose()], 60), WordTokenizer().extend_vocabulary([make_prose()])],
)
def test_constraints_apply_to_subwords_and_words_with_a_pointer(tokenizer):
    snapshot = replace(make_random_snapshot(tokenizer, pointer=5), layout=Layout.LIST)
    actual = generate_items(5, snapshot, ends_with="gate", contains="fox", max_length=60)
    assert len(actual) == 5
    assert all(item.lower().endswith("gate") and "fox" in item.lower() for item in actual)


def test_word_model_yields_nothing_for_unsatisfiable_constraints():
    snapshot = replace(
        make_random_snapshot(WordTokenizer().extend_vocabulary([make_prose()])), layout=Layout.LIST
    )
    search = items(snapshot, Request("The miller", constraints=Constraints("gate", max_length=12)))
    assert (list(search), "as asked" in search.stop_reason) == ([], True)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"contains": "q"}, "never saw 'q'"),
        ({"contains": "a b"}, "never saw ' '"),
        (
            {"ends_with": "aaa", "max_length": 2},
            "`max_length` is 2, but `ends_with` requires at least 3",
        ),
    ],
)
def test_impossible_constraints_are_rejected(constraints, message):
    with pytest.raises(UserError, match=message):
        generate_items(1, **constraints)


def test_multiline_items_end_at_the_end_token():
    poems = generate_items(20, make_fixed_snapshot({"a": 0.7, "\n": 0.2, END_MARK: 0.1}, "items"))
    assert any("\n" in poem for poem in poems)
    assert not any(END_MARK in poem for poem in poems)


def test_largely_copied_multiline_items_are_known():
    corpus_text, new_text = make_prose(1).upper(), "xyz" * 50
    known = index_corpus_items(make_corpus((0, make_prose(1) + END_MARK, "", ""), layout="items"))
    assert corpus_text[:120] + new_text[:30] in known
    assert corpus_text[:40] + new_text[:110] not in known


def test_a_word_model_can_require_a_space():
    tokenizer = WordTokenizer().extend_vocabulary(["red fox\nold hen\n" * 3])
    snapshot = replace(make_random_snapshot(tokenizer), layout=Layout.LIST)
    assert [" " in item for item in generate_items(5, snapshot, contains=" ")] == [True] * 5
