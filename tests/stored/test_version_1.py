"""Models of format version 1 load completely, generate the same text, and resume."""

import json
import shutil
from itertools import islice
from pathlib import Path

import pytest

from engine.generation import Request, generate, items
from engine.runs import resume_run
from engine.store import find_model, list_models, load_model

STORED_DIRECTORY = Path(__file__).with_name("version-1")
EXPECTED = json.loads((STORED_DIRECTORY / "expected.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def stored_home(home):
    shutil.copytree(STORED_DIRECTORY, home)


def test_the_library_lists_every_model():
    assert {entry.name: entry.card.status for entry in list_models()} == {
        name: expected["status"] for name, expected in EXPECTED.items()
    }


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"list"}))
def test_a_model_generates_the_same_text(name):
    snapshot = load_model(find_model(name)).snapshot
    voices = tuple((voice, 1) for voice in snapshot.voices[:1])
    text = generate(snapshot, Request("The miller", seed=7, length=60, voices=voices, plain=True))
    assert text == EXPECTED[name]["text"]


def test_a_list_model_generates_items():
    """The expected items are those of the current sampler, which differs from release 0.1's."""
    snapshot = load_model(find_model("list")).snapshot
    assert (
        "\n".join(islice(items(snapshot, Request(seed=7, plain=True)), 8))
        == EXPECTED["list"]["text"]
    )


def test_an_unfinished_run_resumes_to_the_same_result():
    card = resume_run(find_model("unfinished")).finish().model.card
    resumed = EXPECTED["unfinished"]["resumed"]
    assert (card.status, card.steps) == ("finished", resumed["steps"])
    # Processors with and without bfloat16 round differently.
    assert card.valid.loss == pytest.approx(resumed["valid_loss"], rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(EXPECTED) - {"unfinished"}))
def test_a_model_trains_further_and_ends_no_worse(name):
    before = load_model(find_model(name)).card
    after = resume_run(find_model(name), seconds=0.2).finish().model.card
    assert after.steps > before.steps
    assert after.valid.loss <= before.valid.loss + 0.005
