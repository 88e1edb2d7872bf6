import os
import re
import signal
import sys

import pytest

from engine.corpus import TextSource, load_corpus
from engine.store import list_models, load_cached_corpus
from tests.factories import make_prose
from tests.tui.factories import save_library_model
from tui.last_state import update_last_state

pytest.importorskip("termios")
from tests.tui.terminal import CTRL_Q, CTRL_T, UP, Terminal

EXIT_ALTERNATE_SCREEN, SHOW_CURSOR = b"\x1b[?1049l", b"\x1b[?25h"
APP = [sys.executable, "-m", "tui"]
# Each write of a model takes longer than the app would wait for a terminal that has hung up.
SLOW_DISK_SCRIPT = """
import pathlib, time
from tui.launch import launch_app
replace = pathlib.Path.replace
def replace_slowly(path, target):
    time.sleep(2.5 * (path.suffix == ".safetensors"))
    return replace(path, target)
pathlib.Path.replace = replace_slowly
launch_app([])
"""


@pytest.fixture
def built_in_sources():
    """Make the app open a tiny model and a built-in text, so that it loads no starter."""
    update_last_state(model=str(save_library_model()), sources=("speeches:washington",))


@pytest.mark.slow
def test_from_launch_through_training_to_text_and_quit():
    with Terminal(APP, 80, 24) as terminal:
        terminal.expect("texts · ")
        terminal.send("We meet" + CTRL_T)
        terminal.expect(r"(?s)· step [1-9].*We meet[ ,]+\w+ \w+")
        terminal.send(UP)
        terminal.expect("0.85 balanced")
        terminal.send(CTRL_Q)
        assert terminal.wait_for_exit() == 0
    final_output = terminal.output.rpartition(EXIT_ALTERNATE_SCREEN)[2]
    assert SHOW_CURSOR in final_output and b"Saved speeches" in final_output
    assert b"tensorflow" not in terminal.output.lower()
    (entry,) = list_models()
    assert entry.card.status == "interrupted" and entry.card.steps > 0


def test_a_signal_leaves_the_terminal_clean_and_no_color_is_obeyed(built_in_sources):
    with Terminal(APP, NO_COLOR="1", COLORTERM="truecolor") as terminal:
        terminal.expect("texts · ")
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.wait_for_exit() == 0
    assert EXIT_ALTERNATE_SCREEN in terminal.output
    colours = re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)", terminal.output)
    assert colours and all(red == green == blue for red, green, blue in colours)


@pytest.mark.parametrize("trigger", ["key", "signal"])
@pytest.mark.slow
def test_quitting_says_that_it_saves_and_waits_for_a_slow_disk(trigger, model):
    with Terminal([sys.executable, "-c", SLOW_DISK_SCRIPT], 80, 24) as terminal:
        terminal.expect("1 text · ")
        terminal.send(CTRL_T)
        terminal.expect(r"epoch \d")
        terminal.send(CTRL_Q) if trigger == "key" else terminal.process.terminate()
        terminal.expect("Saving fables-2 before quitting")
        assert terminal.wait_for_exit() == 0
    assert b"Saved fables-2" in terminal.output
    assert {entry.name: entry.card.status for entry in list_models()}["fables-2"] == "interrupted"


def test_app_reports_a_broken_tensorflow_and_still_generates(
    built_in_sources, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "tensorflow.py").write_text(
        "raise AttributeError('TensorFlow is broken')"
    )
    save_library_model(
        "gone", corpus=(corpus := load_corpus([TextSource(make_prose(seed=5))]))
    ).unlink()
    with Terminal(APP, 80, 24, PYTHONPATH=os.pathsep.join(["broken", *sys.path])) as terminal:
        terminal.expect("texts · ")
        terminal.send(CTRL_T)
        terminal.expect("TensorFlow")
        terminal.send("Agnes")
        terminal.expect(r"(?s)Agnes.*Agnes[ \w]*[a-z]{2}")
    assert b"Traceback" not in terminal.output
    assert load_cached_corpus(corpus.digest) is None
