"""Selecting and fine-tuning the shipped starters."""

from functools import cache
from itertools import islice
from math import inf

import numpy as np
import pytest

from engine.corpus import TextSource, load_corpus
from engine.generation import Request, items
from engine.runs import start_run
from engine.store import find_model, load_model
from engine.training import Settings, select_base_model
from engine.training.jobs import create_job
from tests.factories import make_prose

pytestmark = pytest.mark.slow

SYLLABLES = ["an", "bel", "da", "el", "is", "ka", "li", "mar", "na", "or", "ri", "to", "va"]


def make_words(count, syllables, separator):
    rng = np.random.default_rng(0)
    return separator.join("".join(rng.choice(syllables, 3)).title() for _ in range(count))


NAMES = make_words(100, SYLLABLES, "\n")


@cache
def load_speech():
    return load_corpus(["speeches:washington"]).documents[0].train


def select_for_text(text, **settings):
    return select_base_model(load_corpus([TextSource(text)]), Settings(**settings))


def create_job_for_text(text, settings):
    corpus = load_corpus([TextSource(text)])
    return create_job(corpus, settings, select_base_model(corpus, settings))


def test_starter_and_voice_with_the_lowest_loss_are_selected():
    choice = select_for_text(load_speech())
    assert (choice.path.stem, choice.voice) == ("starter", "speeches")


def test_voice_is_selected_for_a_named_base_model():
    french = " ".join(f"Le {day} mai, nous sommes rentrés à la maison." for day in range(2, 30))
    assert select_for_text(french, start_from="starter-mixed").voice == "french"


def test_only_starters_of_the_requested_level_are_candidates():
    assert select_for_text(NAMES).path.stem == "starter-names"
    assert select_for_text(NAMES, level="word") is None


def test_script_that_no_starter_covers_is_trained_from_scratch():
    text = make_words(900, list("कखगघचछजझ"), " ")
    assert select_for_text(text) is None
    assert select_for_text(text, start_from="starter").bits_per_character == inf


def test_list_with_a_higher_loss_ratio_gets_more_epochs():
    def plan_epochs(names):
        job = create_job_for_text(names, Settings(start_from="starter-names"))
        return job.build_plan(gpu=False).schedule.max_epochs

    starter = load_model(find_model("starter-names")).snapshot
    generated_names = "\n".join(islice(items(starter, Request(seed=1)), 100))
    assert plan_epochs(NAMES) > 2 * plan_epochs(generated_names)


def test_base_model_without_an_end_mark_ends_items_before_the_first_step():
    poems = (make_prose(1, seed).strip().replace(". ", ".\n") for seed in range(30))
    job = create_job_for_text("\n* * *\n".join(poems), Settings(start_from="starter", seed=1))
    state, _ = job.start(gpu=False)
    generated_poems = islice(items(state.best, Request("The miller")), 10)
    assert sum(poem.count("\n") <= 4 for poem in generated_poems) >= 8


def test_fine_tuning_a_small_list_learns_it_from_the_selected_voice():
    corpus = load_corpus([TextSource(NAMES + "\nZoë 🦕")])
    model = start_run(corpus, Settings(seed=1, epochs=9)).finish().model
    card, snapshot = model.card, model.snapshot
    assert card.started_from == "starter-names"
    assert card.steps > 40
    assert card.best.valid_loss < 0.8 * model.history.points[0].valid_loss
    assert "🦕" in snapshot.tokenizer.alphabet
    distances = np.linalg.norm(snapshot.voice_embeddings[1:] - snapshot.voice_embeddings[0], axis=1)
    assert snapshot.voices[distances.argmin()] == (card.started_voice or "people")


def test_fine_tuning_a_small_list_restricts_names_to_its_alphabet():
    model = start_run(load_corpus([TextSource(NAMES)]), Settings(seed=1, epochs=9)).finish().model
    generated_names = islice(items(model.snapshot, Request(seed=1)), 300)
    assert sum(set(name) <= set(NAMES) for name in generated_names) >= 285


def test_fine_tuning_a_short_text_freezes_the_pointer():
    corpus = load_corpus([TextSource(load_speech())])
    settings = Settings(start_from="starter-mixed", steps=12)
    before = select_base_model(corpus, settings).snapshot.weights
    after = start_run(corpus, settings).finish().model.snapshot.weights
    unchanged_names = {name for name in before if np.array_equal(before[name], after[name])}
    assert unchanged_names == {"pointer", "pointer_bias", "pointer_token", "projection"}
