"""How fast the app is, in a real pseudo-terminal: python -m tools.benchmarks.app"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from statistics import median, quantiles

from engine.files import get_settings_path
from engine.store import ModelCard, list_models
from tests.tui.terminal import CTRL_Q, CTRL_T, DOWN, UP, Terminal
from tui.last_state import update_last_state

APP = [sys.executable, "-m", "tui"]
SECONDS = 20  # of each run
SEED_TEXT = "Tonight"

EMPTY_APP = """
from textual.app import App
from textual.widgets import Label
class Empty(App):
    def compose(self):
        yield Label("Corpus")
Empty().run()
"""

RUN_WITHOUT_THE_APP = """
from engine.comparison import settings_like
from engine.corpus import load_corpus
from engine.runs import start_run
from engine.store import list_models
start_run(load_corpus(["speeches"]), settings_like(list_models()[0].path)).finish()
"""


def read_newest_card() -> ModelCard:
    card = list_models()[0].card
    assert card is not None
    return card


def compute_speed(card: ModelCard) -> float:
    return card.tokens_seen / card.seconds


def train_in_the_app(while_training: Callable[[Terminal], None]) -> ModelCard:
    with Terminal(APP) as terminal:
        terminal.expect("texts · ")
        terminal.send(CTRL_T)
        terminal.expect("training 0:01")
        while_training(terminal)
        terminal.expect(" · test ")
        terminal.send(CTRL_Q)
        terminal.wait_for_exit()
    return read_newest_card()


def time_keys(terminal: Terminal, presses: int) -> tuple[list[float], list[float]]:
    """Return the seconds from a key to the slider's new value, and to the new text's first line."""
    repaints, lines = [], []
    for press in range(presses):
        terminal.send(DOWN if press % 2 else UP)
        repaints.append(terminal.expect("0.80 bal" if press % 2 else "0.85 bal"))
        lines.append(terminal.expect(SEED_TEXT))
        terminal.drain_output(0.3)
    return repaints, lines


def report_keys(when: str, repaints: list[float], lines: list[float]) -> None:
    for event, times, target in (("repaint", repaints, 30), ("first new line", lines, 100)):
        median_ms = 1000 * median(times)
        p95_ms = 1000 * quantiles(times, n=20, method="inclusive")[-1]
        figures = f"median {median_ms:.0f} ms, 95% {p95_ms:.0f} ms"
        print(f"Key to {event}, {when}: {figures} (target {target})")


def time_launches() -> None:
    empty, frames, texts = [], [], []
    for _ in range(5):
        with Terminal([sys.executable, "-c", EMPTY_APP]) as terminal:
            empty.append(terminal.expect("Corpus"))
        with Terminal(APP) as terminal:
            frames.append(terminal.expect("Corpus"))
            texts.append(terminal.expect(f"(?s){SEED_TEXT}.*{SEED_TEXT}[ ,]+\\w"))
    print(
        f"First frame: {median(frames):.2f} s, {median(frames) / median(empty):.2f}× an empty "
        f"Textual app (target 2); first text after {median(texts):.2f} s"
    )
    with Terminal(APP) as terminal:
        terminal.expect("texts · ")
        report_keys("while Keras loads", *time_keys(terminal, 8))


def main() -> None:
    watched = train_in_the_app(lambda terminal: terminal.drain_output(SECONDS - 3))
    subprocess.run([sys.executable, "-c", RUN_WITHOUT_THE_APP], check=True)
    alone = compute_speed(read_newest_card())
    ratio = compute_speed(watched) / alone
    print(f"Training in the app: {ratio:.0%} of {alone:,.0f} chars/s (target 85%)")
    train_in_the_app(lambda terminal: report_keys("while training", *time_keys(terminal, 36)))
    time_launches()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["TEXTGEN_HOME"] = home
        get_settings_path().write_text(f'time = "{SECONDS}s"\n')
        update_last_state(seed_text=SEED_TEXT)
        main()
