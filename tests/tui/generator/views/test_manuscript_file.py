"""A manuscript in the editor, across launches of the app."""

from contextlib import closing

import pytest

from engine.files import get_state_directory
from engine.store.drafts import Draft
from engine.store.manuscript import read_manuscript, serialize_manuscript
from tests.tui.app_driver import run_app
from tests.tui.generator.views.test_editor import open_in_editor

ORIGINAL = ("Zoë’s café was “closed” all winter.\r\n" * 9).encode("cp1252")


@pytest.fixture
def manuscript_path(model, tmp_path):
    path = tmp_path / "novel.txt"
    path.write_bytes(ORIGINAL)
    return path


def store_edited_draft(path, save_file=False):
    """Store the draft of a session that opened `path` and appended "x" to it."""
    manuscript = read_manuscript(path)
    text = manuscript.text + "x"
    if save_file:
        manuscript = manuscript.save(text)
    with closing(Draft()) as draft:
        draft.save(text, metadata=serialize_manuscript(manuscript))


async def test_draft_remembers_its_file_encoding_and_line_ends(manuscript_path):
    async with run_app() as driver:
        await open_in_editor(driver, manuscript_path)
        await driver.press("é", "enter")
    async with run_app() as driver:
        await driver.press("f5")
        assert "novel.txt · 55 words · edited" in driver.screen_text
        await driver.press("x", "ctrl+s")
        assert manuscript_path.read_bytes() == ORIGINAL + b"\xe9\r\nx"
    async with run_app() as driver:
        await driver.press("f5")
        assert "novel.txt · 56 words" in driver.screen_text and "edited" not in driver.screen_text
        assert not driver.notifications


async def test_external_change_between_launches_is_not_overwritten(manuscript_path):
    store_edited_draft(manuscript_path)
    manuscript_path.write_text("Theirs.")
    async with run_app() as driver:
        await driver.press("f5", "ctrl+s")
        assert "Replace its changes?" in driver.screen_text
        await driver.press("enter", "enter")
    assert manuscript_path.read_text() == "Theirs."
    assert manuscript_path.with_stem("novel-2").read_bytes() == ORIGINAL + b"x"


async def test_external_change_is_reloaded_if_the_draft_has_no_unsaved_edits(manuscript_path):
    store_edited_draft(manuscript_path, save_file=True)
    manuscript_path.write_text("Theirs.")
    async with run_app() as driver:
        await driver.press("f5")
        assert driver.result.text == "Theirs." and "reloaded" in driver.notifications
        await driver.press("ctrl+r", "enter")
        assert driver.result.text.endswith("winter.\nx")


async def test_moved_file_is_not_recreated_without_a_question(manuscript_path):
    store_edited_draft(manuscript_path)
    manuscript_path.unlink()
    async with run_app() as driver:
        await driver.press("f5", "ctrl+s")
        assert "moved or deleted" in driver.notifications and not manuscript_path.exists()
        await driver.press("enter")
    assert manuscript_path.read_bytes() == ORIGINAL + b"x"


@pytest.mark.parametrize("metadata", [None, b"\x93corrupt"])
async def test_draft_without_a_file_keeps_the_format_of_the_one_it_replaces(
    manuscript_path, metadata
):
    get_state_directory().joinpath("draft-1.txt").write_text("Zoë\nagain", "utf-8")
    if metadata:
        get_state_directory().joinpath("draft-1.metadata").write_bytes(metadata)
    async with run_app() as driver:
        await driver.press("f5", "ctrl+s")
        await driver.paste(str(manuscript_path))
        await driver.press("enter", "left", "enter")
    assert manuscript_path.read_bytes() == b"Zo\xeb\r\nagain"


async def test_restored_version_stays_detached_from_the_file_after_a_relaunch(manuscript_path):
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste("notes")
        await driver.press("f5")
        await open_in_editor(driver, manuscript_path)
        await driver.press("ctrl+r", "enter")
    async with run_app() as driver:
        await driver.press("f5", "ctrl+s")
        assert driver.result.text == "notes" and "Save the text" in driver.screen_text
    assert manuscript_path.read_bytes() == ORIGINAL
