import re
from dataclasses import replace
from itertools import islice

import pytest

from engine.corpus import TextSource, load_corpus
from engine.generation import (
    Constraints,
    Request,
    Sampling,
    generate,
    generate_batch,
    items,
    predict_next_tokens,
)
from engine.model.provenance import Provenance
from engine.offensive_words import find_offensive_words
from engine.runs import start_run
from engine.store import list_starters, load_model
from engine.store.corpus_cache import store_corpus
from engine.store.migrations import infer_provenance
from engine.tokens import SubwordTokenizer, WordTokenizer
from tests.factories import (
    make_corpus,
    make_fixed_snapshot,
    make_prose,
    make_random_snapshot,
    make_tiny_settings,
)

OFFENSIVE_TEXT = (
    make_prose(20).replace("with a sigh", "like shit").replace("Nobody", "A bastard", 1)
)
UNIFORM = Sampling(temperature=1)


def build_character_snapshot(characters, layout="prose"):
    return make_fixed_snapshot(dict.fromkeys(characters, 1 / len(characters)), layout)


@pytest.fixture(scope="module")
def snapshots():
    words = WordTokenizer(("<unk>", "\n", "shit", "hello", "."))
    subwords = SubwordTokenizer.learn(["shit hit his shit it " * 50], 20)
    return {
        "char": build_character_snapshot("shit "),
        "word": make_random_snapshot(words),
        "subword": make_random_snapshot(subwords),
    }


def test_only_the_listed_forms_are_offensive():
    text = "McShitty's ASS; the assassin put spice in a cocktail at Essex."
    assert find_offensive_words(text) == ["mcshitty", "ass"]


@pytest.mark.parametrize("level", ["char", "word", "subword"])
def test_word_is_generated_only_if_the_corpus_allows_it(snapshots, level):
    snapshot, request = snapshots[level], Request(sampling=UNIFORM, length=6000)
    assert "shit" not in generate(snapshot, request).lower()
    permissive_snapshot = replace(snapshot, provenance=Provenance(allowed_words=("shit",)))
    assert set(re.findall("[a-z]*shit[a-z]*", generate(permissive_snapshot, request).lower())) == {
        "shit"
    }


def test_a_batch_is_filtered_as_a_single_text_is(snapshots):
    request = Request(sampling=UNIFORM, length=3000)
    batch = generate_batch(snapshots["char"], request, 3)
    texts = ["".join(decoded.text for decoded in tokens) for tokens in batch]
    assert texts == [generate(snapshots["char"], replace(request, seed=seed)) for seed in range(3)]


def test_whole_word_entries_block_exact_words_even_at_the_length_limit():
    snapshot = build_character_snapshot("as ")
    texts = [generate(snapshot, Request("a", UNIFORM, seed=seed, length=2)) for seed in range(80)]
    words = {word for text in texts for word in f"a{text}".split()}
    assert "ass" not in words
    assert {"assa", "asss"} & words
    assert "ass" not in generate(snapshot, Request(sampling=UNIFORM, length=2000)).split()


def test_greedy_decoding_does_not_complete_a_word_that_the_prompt_begins():
    snapshot = make_fixed_snapshot({"t": 0.6, "p": 0.3, "s": 0.04, "h": 0.03, "i": 0.03})
    assert generate(snapshot, Request("shi", Sampling(0), length=1)) == "p"
    assert generate(snapshot, Request("shit shi", Sampling(0), length=1)) == "t"


def test_items_are_filtered_unless_the_request_names_the_word():
    snapshot = build_character_snapshot("shit\n", "list")
    names = list(islice(items(snapshot, Request("sh", UNIFORM)), 300))
    assert (len(names), [name for name in names if "shit" in name]) == (300, [])
    request = Request(sampling=UNIFORM, constraints=Constraints(contains="shit"))
    assert "shit" in next(items(snapshot, request))


def test_predictions_exclude_blocked_words(snapshots):
    token_texts = {
        candidate.text for candidate in predict_next_tokens(snapshots["word"], Request(), 5)
    }
    assert token_texts == {"\n", "hello", "."}


def test_provenance_keeps_the_recurring_words_of_every_corpus():
    provenance = Provenance().add_corpus(make_corpus((0, OFFENSIVE_TEXT, "", "")))
    assert provenance.allowed_words == ("shit",)
    assert provenance.add_corpus(make_corpus((0, make_prose(), "", ""))) == provenance


@pytest.mark.slow
def test_training_records_the_recurring_words_and_a_fine_tune_inherits_them(tmp_path):
    base_path, tuned_path = tmp_path / "base.safetensors", tmp_path / "tuned.safetensors"
    settings = make_tiny_settings(steps=1)
    start_run(
        load_corpus([TextSource(OFFENSIVE_TEXT + make_prose(20, seed=1))]), settings, base_path
    ).finish()
    settings = replace(settings, scratch=False, start_from=str(base_path), values={})
    start_run(load_corpus([TextSource(make_prose())]), settings, tuned_path).finish()
    for path in (base_path, tuned_path):
        assert load_model(path).snapshot.provenance.allowed_words == ("shit",)


def test_an_older_model_takes_its_words_from_the_cached_corpus(snapshots, tmp_path):
    corpus = load_corpus([TextSource(OFFENSIVE_TEXT + make_prose(20, seed=2))])
    store_corpus(corpus, tmp_path / "older.safetensors")
    provenance = infer_provenance(corpus.digest, corpus.layout, make_tiny_settings().reading)
    assert "shit" in generate(replace(snapshots["word"], provenance=provenance), Request())


def test_starters_and_built_in_text_allow_no_word():
    built_in = replace(load_corpus([TextSource(OFFENSIVE_TEXT)]), built_in=True)
    assert Provenance().add_corpus(built_in).allowed_words == ()
    assert {load_model(path).snapshot.provenance.allowed_words for path in list_starters()} == {()}
