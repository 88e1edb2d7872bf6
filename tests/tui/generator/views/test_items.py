from itertools import product

import pytest

from engine.corpus import CorpusOptions, TextSource, load_corpus
from engine.layout import END_MARK, Layout
from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tests.tui.generator.test_pane import run_copied_command, save_and_copy_command
from tui.generator.views.editor.text_area import Editor
from tui.last_state import update_last_state

NAMES = ["".join(letters) for letters in product("bdkm", "aio", "lnrs", ("", "a", "ido"))]


@pytest.fixture
def names(model):
    text = Layout.LIST.join_segments(NAMES)
    corpus = load_corpus([TextSource(text)], CorpusOptions(layout="list"))
    update_last_state(model=str(save_library_model("names", text, layout="list", corpus=corpus)))


@pytest.fixture
def poems(model):
    verses = [f"The {item} sang,\nand the {item}\nsang on." for item in NAMES]
    update_last_state(
        model=str(save_library_model("poems", Layout.ITEMS.join_segments(verses), layout="items"))
    )


async def test_item_constraints_apply_to_the_list_and_its_command(names, tmp_path):
    async with run_app(size=(80, 24)) as driver:
        await driver.press("k", "f6", "left", "left", "down", *"do", "down", "l")
        await driver.press("down", "6", "down", "1", "1", "escape")
        await save_and_copy_command(driver)
        items = driver.result.items
        assert "ends “do” · has “l” · 6 to 11 characters" in driver.screen_text
    assert len(set(items)) == 20
    assert all(item[0] == "k" and item[-2:] == "do" and "l" in item for item in items)
    assert all(6 <= len(item) <= 11 for item in items)
    text = (tmp_path / "items.txt").read_text().removesuffix("\n")
    assert text == run_copied_command(driver) == "\n".join(items)


async def test_incomplete_item_list_shows_the_stop_reason(names):
    async with run_app() as driver:
        await driver.press("f6")
        await driver.adjust_dial("max-length", "2")
        assert 0 < len(driver.result.items) < 50
        assert f"Only {len(driver.result.items)} items. The other tries" in driver.screen_text
        await driver.adjust_dial("ends-with", "é")
        assert "never saw 'é'" in driver.screen_text and not driver.notifications


async def test_pinned_item_survives_redo_and_reseed(names, tmp_path):
    async with run_app(size=(80, 24)) as driver:
        first = driver.result.items
        await driver.press("tab", "right", "space", "right", "enter")
        after_redo = driver.result.items
        assert after_redo[2] not in first
        assert (after_redo[:2], after_redo[3:]) == (
            first[:2],
            first[3:],
        )
        assert f"★ {first[1]}" in driver.screen_text
        await driver.press("ctrl+n")
        assert driver.result.items[:50] == after_redo and len(set(driver.result.items)) == 100
        await driver.press("ctrl+g", "ctrl+s", "enter")
        after_reseed = driver.result.items
        assert after_reseed[0] == first[1]
        assert len(set(after_reseed)) == 50
        assert set(after_reseed) != set(after_redo)
        await driver.press("k")
        assert driver.result.items == (first[1],)
        await driver.press("ctrl+z", "escape", "b")
        assert driver.result.items[1].startswith("b") and "─ Corpus" in driver.screen_text
    assert (tmp_path / "items.txt").read_text().splitlines() == list(after_reseed)


async def test_multiline_items_are_numbered_and_saved_with_separators(poems, tmp_path):
    async with run_app(size=(80, 24)) as driver:
        items = driver.result.items
        assert len(items) == 10 and any("\n" in item for item in items)
        await save_and_copy_command(driver)
        await driver.press("tab")
        for number in range(2, 11):
            await driver.press("down")
            assert f"── {number} ──" in driver.screen_text
        await driver.press("down", "space")
        assert "── 10 ★ kept" in driver.screen_text
    text = (tmp_path / "items.txt").read_text().removesuffix("\n")
    assert text == run_copied_command(driver) == "\n* * *\n".join(items)


async def test_other_views_respect_item_boundaries(poems):
    async with run_app() as driver:
        first = driver.result.items[0]
        await driver.press("f4")
        scored_text = driver.main_screen.query_one("#surprise TextPage").text
        assert scored_text.startswith(f"{first}∎\n")
        assert scored_text.count("∎") == 10
        assert "*" not in scored_text
        await driver.press("f2")
        assert driver.result.items == (first,)
        await driver.press("f5", *["tab"] * 4)
        draft = driver.main_screen.query_one(Editor).text
        assert "\n* * *\n" in draft and END_MARK not in draft
