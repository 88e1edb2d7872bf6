"""Random keys, clicks and resizes during a run. MONKEY_MOVES and MONKEY_SEED make it longer."""

import asyncio
import os
import random
import traceback
from itertools import dropwhile
from pathlib import Path

import pytest
import textual
from textual import events
from textual.geometry import Size

from tests.tui.app_driver import run_app
from tests.tui.runs import start_endless_run
from tui.actions import ACTIONS
from tui.dialogs.questions import ConfirmDialog

KEYS = [
    *(key for action in ACTIONS.values() for key in action.key.split(",") if key),
    *("tab", "shift+tab", "enter", "escape", "left", "right", "backspace", "a", "[", "猫") * 3,
]
PASTES = ["[/bold]", "\x1b[2J", "مرحبا 😀\rПривет", " ", "word " * 500]
SIZES = [(80, 24), (120, 40), (200, 50), (40, 12), (10, 4)]


def post_random_event(app, rng):
    uniform = rng.random()
    if uniform < 0.78:
        key = rng.choice(KEYS)
        app.post_message(events.Key(key, key if len(key) == 1 else None))
    elif uniform < 0.94:
        x, y = rng.randrange(app.size.width), rng.randrange(app.size.height)
        style = app.screen.get_style_at(x, y)
        for kind in (events.MouseDown, events.MouseUp):
            app.post_message(kind(None, x, y, 0, 0, 1, False, False, False, x, y, style))
    elif uniform < 0.97:
        app.post_message(events.Paste(rng.choice(PASTES)))
    else:
        size = Size(*rng.choice(SIZES))
        app._driver._size = size
        app.post_message(events.Resize(size, size))


def is_textual_palette_error(record):
    """Return whether Textual's own code raised, on a key before the palette's list was laid out."""
    frames = traceback.extract_tb(record.exc_info[2])
    frames = list(dropwhile(lambda frame: frame.name != "_action_command_list", frames))
    directory = Path(textual.__file__).parent
    return bool(frames) and all(Path(frame.filename).is_relative_to(directory) for frame in frames)


@pytest.mark.slow
async def test_random_input_neither_crashes_the_app_nor_starts_a_second_run(
    model, caplog, monkeypatch
):
    rng = random.Random(int(os.environ.get("MONKEY_SEED", 1)))
    # Decline every confirmation, disable stop and quit, and stay in the working directory.
    monkeypatch.setattr(
        ConfirmDialog, "on_button_pressed", lambda dialog, event: dialog.submit(False)
    )
    monkeypatch.setattr("tui.app.TextgenApp.action_quit", lambda app: None)
    monkeypatch.setattr("tui.training.runner.Runner.action_stop", lambda runner: None)
    monkeypatch.setattr(
        "textual_fspicker.parts.DirectoryNavigation.action_navigate_up", lambda _: None
    )
    monkeypatch.setattr("textual_fspicker.parts.DirectoryNavigation.is_root", True)
    async with run_app() as driver:
        run = await start_endless_run(driver)
        for _ in range(int(os.environ.get("MONKEY_MOVES", 150))):
            post_random_event(driver.app, rng)
            await asyncio.sleep(rng.choice((0, 0.01, 0.04)))
            assert driver.app.is_running and driver.app.return_code is None
        await driver.wait_until(lambda: not driver.app.message_queue_size)
        await driver.pilot.pause()
        assert driver.main_screen.runner.run is run
    records = [record for record in caplog.records if record.name == "tui"]
    assert [record.exc_text for record in records if not is_textual_palette_error(record)] == []
