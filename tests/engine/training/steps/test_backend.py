"""The user's Keras configuration, in a new process because Keras reads it on import."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[4]
TRAIN_SCRIPT = """
from engine.runs import start_run
from tests.factories import make_prose_corpus, make_tiny_settings

print(start_run(make_prose_corpus(), make_tiny_settings(steps=3)).finish().model.card.steps)
"""
COUNT_COMPILATIONS_SCRIPT = """
import jax.monitoring

from engine.runs import start_run
from engine.training import Started
from tests.factories import make_prose_corpus, make_tiny_settings

events = []
jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: events.append(name))
for event in start_run(make_prose_corpus(), make_tiny_settings(steps=20)):
    if isinstance(event, Started):
        assert any("backend_compile" in name for name in events)
        events.clear()
print(sum("backend_compile" in name for name in events))
"""


def run_python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=REPOSITORY_ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_training_ignores_floatx_and_backend_in_keras_json(tmp_path):
    (tmp_path / "keras.json").write_text(json.dumps({"floatx": "float64", "backend": "numpy"}))
    result = run_python("-c", TRAIN_SCRIPT, KERAS_HOME=str(tmp_path), KERAS_BACKEND="")
    assert result.stdout == "3\n", result.stderr


def test_invalid_keras_json_is_named_in_the_error(tmp_path):
    (tmp_path / "keras.json").write_text(json.dumps({"floatx": "int8"}))
    result = run_python("-m", "tui", "doctor", KERAS_HOME=str(tmp_path))
    assert str(tmp_path / "keras.json") in result.stderr and "again" not in result.stderr


@pytest.mark.parametrize(
    ("backend", "expected"),
    [
        ("torch", "KERAS_BACKEND=torch, but torch is not installed. Unset KERAS_BACKEND"),
        ("numpy", "KERAS_BACKEND=numpy is not a training backend"),
        ("tensorflwo", "KERAS_BACKEND=tensorflwo is not a training backend"),
    ],
)
def test_unusable_backend_is_named_in_the_error(backend, expected):
    script = "import sys; sys.modules['torch'] = None; import tui.cli; tui.cli.main()"
    result = run_python("-c", script, "doctor", KERAS_BACKEND=backend)
    assert result.returncode == 1 and expected in result.stderr


@pytest.mark.slow
@pytest.mark.skipif(find_spec("jax") is None, reason="needs JAX")
def test_jax_compiles_nothing_after_the_run_has_started():
    result = run_python("-c", COUNT_COMPILATIONS_SCRIPT, KERAS_BACKEND="jax")
    assert result.stdout == "0\n", result.stderr
