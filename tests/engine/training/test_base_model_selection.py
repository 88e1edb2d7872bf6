"""Selecting a base model, among hand-built starters whose losses are known."""

from math import inf, log2

import numpy as np
import pytest

from engine.corpus import CorpusOptions, TextSource, load_corpus
from engine.errors import UserError
from engine.store import save_model
from engine.training import Settings, select_base_model
from tests.factories import make_fixed_snapshot, make_model


def load_random_corpus(letters, **options):
    """Load 3,000 characters that are drawn uniformly from `letters`."""
    text = "".join(np.random.default_rng(0).choice(list(letters), 3000))
    return load_corpus([TextSource(text)], CorpusOptions(**options))


@pytest.fixture(autouse=True)
def starter_paths(tmp_path, monkeypatch):
    """Install two starters, each of which expects two letters and allows the other two."""
    paths = {}
    for likely, unlikely in (("ab", "cd"), ("cd", "ab")):
        probabilities = dict.fromkeys(likely, 0.485) | dict.fromkeys(f"{unlikely}\n", 0.01)
        paths[likely] = tmp_path / f"{likely}.safetensors"
        save_model(make_model(make_fixed_snapshot(probabilities)), paths[likely])
    monkeypatch.setattr("engine.training.base_model.list_starters", paths.values)
    return paths


@pytest.mark.parametrize("letters", ["ab", "cd"])
def test_starter_with_the_lowest_loss_is_selected(letters, starter_paths):
    choice = select_base_model(load_random_corpus(letters), Settings())
    assert choice.path == starter_paths[letters]
    assert choice.bits_per_character == pytest.approx(-log2(0.485), abs=0.05)


def test_starter_that_is_far_worse_than_an_ngram_model_is_not_selected():
    assert select_base_model(load_random_corpus("ac"), Settings()) is None


def test_starter_without_the_characters_of_the_text_is_not_selected():
    assert select_base_model(load_random_corpus("xy"), Settings()) is None


def test_named_base_model_is_selected_whatever_its_loss(starter_paths):
    settings = Settings(start_from=str(starter_paths["ab"]))
    assert select_base_model(load_random_corpus("xy"), settings).bits_per_character == inf


def test_named_base_model_rejects_another_level(starter_paths):
    settings = Settings("word", start_from=str(starter_paths["ab"]))
    with pytest.raises(UserError, match=r"`level` cannot be word\. ab is a model of characters"):
        select_base_model(load_random_corpus("ab"), settings)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({}, {"scratch": True}),
        ({}, {"values": {"hidden": 64}}),
        ({}, {"level": "word"}),
        ({"raw": True}, {}),
    ],
)
def test_settings_can_rule_out_a_base_model(options, settings):
    assert select_base_model(load_random_corpus("ab", **options), Settings(**settings)) is None
