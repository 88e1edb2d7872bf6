"""Models, drafts, state and settings of format version 2 load completely, and the runs resume."""

import json
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from engine.form import Form
from engine.generation import Request, generate, items
from engine.model.provenance import Provenance
from engine.model.scoring import score_corpus
from engine.offensive_words import find_offensive_words
from engine.runs import resume_run
from engine.store import find_model, list_models, load_cached_corpus, load_model
from engine.training.data.dataset import tokenize_corpus
from engine.training.jobs import ResumedJob
from tests.factories import make_prose
from tests.tui.app_driver import run_app
from tui.last_state import load_last_state

STORED_DIRECTORY = Path(__file__).with_name("version-2")
EXPECTED = json.loads((STORED_DIRECTORY / "expected.json").read_text("utf-8"))
UNFINISHED = sorted(name for name, expected in EXPECTED.items() if "resumed" in expected)


@pytest.fixture(autouse=True)
def stored_home(home):
    shutil.copytree(STORED_DIRECTORY, home)


@pytest.fixture
def app_home(home, monkeypatch):
    """Prepare for the stored state, which has paths relative to the home directory."""
    (home / "fables.txt").write_text(make_prose(60))
    for name in UNFINISHED:  # otherwise the app opens with a dialog
        find_model(name).unlink()
    monkeypatch.chdir(home)


def test_the_library_lists_every_model():
    assert {entry.name: entry.card.status for entry in list_models()} == {
        name: expected["status"] for name, expected in EXPECTED.items()
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_keeps_its_history_score_and_corpus(name):
    model, expected = load_model(find_model(name)), EXPECTED[name]
    assert model.snapshot.layout == expected["layout"]
    assert len(model.history.points) == expected["point_count"]
    assert load_cached_corpus(model.card.corpus_digest).name == model.card.corpus
    if expected["valid"]:
        assert model.card.valid_bits_per_character == pytest.approx(
            expected["valid"]["bits_per_character"]
        )


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_generates_the_same_text(name):
    snapshot = replace(load_model(find_model(name)).snapshot, form=Form())
    if snapshot.layout.itemized:
        # The expected items predate the word filter, and have a word that it would block.
        allowed_words = tuple(find_offensive_words(EXPECTED[name]["text"]))
        snapshot = replace(snapshot, provenance=Provenance(allowed_words))
        text = snapshot.layout.separator.join(islice(items(snapshot, Request(seed=7)), 2))
    else:
        prompt = "" if snapshot.speakers else "The miller"
        text = generate(snapshot, Request(prompt, seed=7, length=60))
    assert text == EXPECTED[name]["text"]


@pytest.mark.slow
@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_resumes_to_the_same_result(name):
    card, expected = resume_run(find_model(name)).finish().model.card, EXPECTED[name]["resumed"]
    assert (card.status, card.steps) == ("finished", expected["steps"])
    # Processors with and without bfloat16 round differently.
    assert card.valid_bits_per_character == pytest.approx(
        expected["valid_bits_per_character"], rel=0.05
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - UNFINISHED))
def test_a_finished_model_trains_further_and_ends_no_worse(name):
    before = load_model(find_model(name)).card
    after = resume_run(find_model(name), seconds=0.2).finish().model.card
    assert after.steps > before.steps
    assert after.valid.loss <= before.valid.loss + 0.005


@pytest.mark.parametrize("name", ["word", "unfinished-word"])
def test_word_scores_are_marked_until_a_resume_measures_them_again(name):
    assert {entry.name for entry in list_models() if entry.card.legacy_perplexity} == {
        "word",
        "unfinished-word",
    }
    before = load_model(find_model(name), checkpoint=True)
    snapshot, corpus = before.snapshot, load_cached_corpus(before.card.corpus_digest)
    dataset = tokenize_corpus(corpus, snapshot.tokenizer, snapshot.voices)
    state, _ = ResumedJob(before, dataset, 0.2).start(gpu=False)
    after = state.build_model("running", {})
    # The sample is the full validation text here, so the saved weights' point is their score.
    expected, _ = score_corpus(snapshot, corpus, "valid")
    assert after.card.valid_loss == pytest.approx(expected.loss, rel=1e-3)
    assert after.card.valid_loss < 0.8 * before.card.valid_loss
    assert after.card.valid_bits_per_character == pytest.approx(
        before.card.valid_bits_per_character, rel=1e-3
    )
    assert after.card.best in after.history.points and not after.card.legacy_perplexity


async def test_the_settings_and_the_state_are_restored(app_home):
    assert load_last_state().seed_texts == ("The miller", "A sailor")
    async with run_app() as driver:
        settings = driver.main_screen.corpus.settings
        assert not driver.notifications and driver.app.theme == "paper"
        assert (settings.seconds, settings.device) == (120, "cpu")
        for text in ("[x] fables.txt", "Generator · pointer", "0.70 balanced", "F10 Train"):
            assert text in driver.screen_text
        assert driver.result.full_text.startswith("The miller")


async def test_the_draft_its_version_and_the_favourite_are_restored(app_home):
    draft, version, favourite = (
        next(STORED_DIRECTORY.glob(f"state/{pattern}")).read_text("utf-8")
        for pattern in ("draft-1.txt", "drafts/*", "favourites/*")
    )
    async with run_app() as driver:
        await driver.press("f5")
        assert driver.result.text == draft
        await driver.press("ctrl+r", "enter")
        assert driver.result.text == version
        await driver.run_action("favourites")
        assert favourite in driver.screen_text
