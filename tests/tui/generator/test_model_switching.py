"""The generator shows only output of the active model."""

import threading

import pytest

from engine.corpus import TextSource, load_corpus
from engine.generation import Constraints
from tests.factories import make_prose
from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tui.generator import streaming
from tui.last_state import update_last_state
from tui.open_model import open_model
from tui.widgets.page import TextPage


def save_list_model(name, letters):
    text = "".join(f"{a}{b}{c}\n" for a in letters for b in letters for c in letters)
    return save_library_model(name, text, voices=("elves", "dwarves"), layout="list")


@pytest.mark.parametrize("view_key", ["ctrl+g", "ctrl+f", "f2", "f4", "ctrl+x"])
async def test_model_switch_clears_the_text_before_generating(model, view_key):
    other_model = open_model(save_list_model("names", "xyz"))
    thread_released = threading.Event()
    async with run_app() as driver:
        await driver.press(view_key)
        pages = driver.main_screen.generator.query(TextPage)
        old_texts = {page.text for page in pages} - {""}
        assert old_texts
        streaming._EXECUTOR.submit(thread_released.wait)
        try:
            driver.main_screen.show_model(other_model)
            await driver.wait_for_text("Generator · names")
            assert not old_texts & {page.text for page in pages}
            assert not driver.main_screen.generator.views.active_view.get_sections()
        finally:
            thread_released.set()


async def test_model_switch_resets_pinned_items_and_constraints(model):
    update_last_state(model=str(save_list_model("first", "abcd")))
    save_list_model("second", "wxyz")
    async with run_app() as driver:
        await driver.press("f6", "right")
        await driver.adjust_dial("ends-with", "a")
        await driver.adjust_dial("stop", "d", "escape")
        await driver.adjust_dial("items", "space")
        [pinned_item] = driver.main_screen.generator.state.pinned_items
        await driver.press("ctrl+l", "enter")
        request = driver.result.request
        assert (request.constraints, request.stop, request.voices) == (Constraints(), "", ())
        assert "Generator · second" in driver.screen_text and "ends “a”" not in driver.screen_text
        await driver.press("ctrl+z")
        assert driver.result.items and set("".join(driver.result.items)) <= set("wxyz")
        await driver.press("ctrl+l", "down", "enter")
        assert driver.result.items[0] == pinned_item and f"★ {pinned_item}" in driver.screen_text


async def test_item_prefix_is_cleared_for_a_model_of_another_corpus(model):
    update_last_state(model=str(save_list_model("first", "abcd")), seed_text="a")
    save_library_model("second", "wx\nxy\nyz\n", layout="list", corpus_digest="c" * 64)
    async with run_app() as driver:
        await driver.press("ctrl+l", "enter")
        assert "Generator · second" in driver.screen_text and driver.result.request.prompt == ""


async def test_the_mixer_omits_voices_that_are_only_inherited_from_a_starter(model, no_starter):
    no_starter.parent.mkdir()
    save_library_model("base", voices=("austen", "wilde")).rename(no_starter)
    sources = [TextSource(make_prose(seed=1), "Wilde"), TextSource(make_prose(seed=2), "diary")]
    path = save_library_model(
        "tuned",
        voices=("austen", "wilde", "diary"),
        corpus=load_corpus(sources),
        started_from="starter",
    )
    assert open_model(no_starter).own_voices == ("austen", "wilde")
    update_last_state(model=str(path))
    async with run_app() as driver:
        await driver.press("f6")
        labels = [slider.label for slider in driver.main_screen.query("_VoiceSlider")]
    assert labels == ["wilde", "diary"]
