"""The app restores the drafts, state and settings that release 0.1 stored."""

import shutil
from pathlib import Path

import pytest

from engine.corpus import CorpusOptions
from engine.layout import Layout
from tests.factories import make_prose
from tests.tui.app_driver import run_app
from tui.last_state import load_last_state

STORED_DIRECTORY = Path(__file__).with_name("version-1")


@pytest.fixture(autouse=True)
def stored_home(home, monkeypatch):
    """Copy the stored files. Their state has paths relative to the home directory."""
    shutil.copytree(STORED_DIRECTORY, home)
    (home / "fables.txt").write_text(make_prose())
    (home / "models" / "unfinished.safetensors").unlink()  # otherwise the app opens with a dialog
    monkeypatch.chdir(home)


async def test_the_settings_and_the_state_are_restored():
    assert (load_last_state().column, load_last_state().declined) == ("text", 1.5)
    async with run_app() as driver:
        settings = driver.main_screen.corpus.settings
        assert not driver.notifications and driver.app.theme == "paper"
        assert (settings.seconds, settings.device) == (120, "cpu")
        # The stored column is dropped, because the file is not a table.
        assert settings.reading == CorpusOptions("utf-8", None, Layout.PROSE)
        for text in (
            "[x] fables.txt",
            "1 text · ",
            "Generator · char",
            "0.70 balanced",
            "F10 Train",
        ):
            assert text in driver.screen_text
        assert driver.result.full_text.startswith("The miller")
        await driver.press("ctrl+r", "enter")
        assert driver.result.full_text.startswith("A sailor")
        await driver.press("alt+r")
        assert "esc Close" in driver.screen_text


async def test_both_drafts_are_restored():
    first, second = (
        path.read_text("utf-8") for path in sorted(STORED_DIRECTORY.glob("state/draft-*"))
    )
    async with run_app() as driver:
        await driver.press("f5")
        assert driver.result.text == first
        await driver.press("ctrl+r", "enter")
        assert driver.result.text == second
        await driver.press("ctrl+r", "enter")
        assert driver.result.text == first
