import subprocess
import sys
from importlib.util import find_spec
from itertools import product

import pytest

from engine.store import load_model
from tools.pretraining.documents import write_lines
from tools.pretraining.names_mixture import NAME_LISTS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("optax"), reason="needs the starters extra"),
]


def test_the_recipe_trains_a_starter_and_trains_it_further(tmp_path):
    names = ["".join(syllables) for syllables in product(["ka", "lo", "mi", "ru"], repeat=4)]
    for source in NAME_LISTS:
        write_lines(tmp_path, source, [*names, "zoë", "two words"])
    model_path = tmp_path / "names.safetensors"
    command = [sys.executable, "-m", "tools.pretraining", "train", "names", tmp_path, model_path]
    overrides = ["--set=hidden=16", "--set=batch=32", "--set=warmup=0"]

    subprocess.run([*command, "--time=1s", *overrides], check=True)
    first = load_model(model_path)
    assert first.history.points[-1].valid_loss < first.history.points[0].valid_loss
    assert "usernames" in first.snapshot.voices

    subprocess.run([*command, "--time=1s", "--resume"], check=True)
    assert load_model(model_path).card.steps > first.card.steps
