import asyncio
from dataclasses import replace

import pytest

from engine.form import Form, LinePlan, Verse
from engine.language.prosody import Prosody
from engine.layout import Layout
from engine.store import load_model, save_model
from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tests.tui.generator.test_pane import run_copied_command, save_and_copy_command
from tui.generator.results import GenerationResult, ItemRequest
from tui.last_state import update_last_state

PROSODY = Prosody("en")
WORDS = ("day", "way", "say", "may", "sun", "run", "one", "done", "sea", "me", "tree", "see")


@pytest.fixture(autouse=True)
def couplets(model, monkeypatch):
    """Open a model whose stored form is a couplet of three syllables, and list one at a time."""
    pieces = [f"a red {first}\nto a {second}" for first in WORDS for second in WORDS]
    path = save_library_model("couplets", Layout.ITEMS.join_segments(pieces), layout="items")
    verse = Verse(
        ((LinePlan("verse", 3, rhyme=1),) * 2,), 2, (3, 3), end_words=tuple(sorted(WORDS))
    )
    saved = load_model(path)
    snapshot = replace(saved.snapshot, form=Form("en", verse=verse))
    save_model(replace(saved, snapshot=snapshot), path)
    update_last_state(model=str(path))
    monkeypatch.setattr(
        "tui.generator.controls.drawer.Drawer.build_item_request", lambda _: ItemRequest(1, True)
    )


def get_lines(driver):
    return driver.result.text.split("\n")


async def test_lines_are_rewritten_kept_and_typed_with_their_rhyme(tmp_path):
    async with run_app(size=(80, 24)) as driver:
        original = get_lines(driver)
        await driver.press("f5", "tab")
        first, second = get_lines(driver)
        assert first != original[0] and second == original[1] and original[0] in driver.screen_text
        assert PROSODY.are_rhyming(first, second) and PROSODY.count_syllables(first) == 3
        await driver.press("enter", "ctrl+g")
        assert get_lines(driver)[0] == first and get_lines(driver)[1] != second
        await driver.press("up", "shift+home")
        await driver.paste("[/b] my fun")
        await driver.press("enter")
        assert get_lines(driver)[0] == "[/b] my fun"
        assert PROSODY.are_rhyming(*get_lines(driver))
        await driver.press("s", "o", "tab")
        assert get_lines(driver)[1].startswith("so ") and PROSODY.are_rhyming(*get_lines(driver))
        await driver.press("ctrl+s", "enter")
        assert (tmp_path / "text.txt").read_text().startswith(driver.result.text)


async def test_typed_line_survives_a_rewrite_a_new_poem_and_a_relaunch():
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste("my own day")
        await driver.press("tab")
        rewritten = driver.result.text
        assert "my own day" not in rewritten
        await driver.press("ctrl+z")
        assert get_lines(driver)[0] == "my own day"
        await driver.press("ctrl+y", "escape", "ctrl+g", "f5")
        assert driver.result.text == rewritten
        await driver.press("ctrl+n")
        assert driver.result.text != rewritten
    async with run_app() as driver:
        await driver.press("f5", "ctrl+r", "down", "enter", "shift+tab")
        assert get_lines(driver)[0] == "my own day"


async def test_typing_is_not_disturbed_by_the_lines_of_a_new_poem(monkeypatch):
    arrivals = asyncio.Queue()

    async def stream_arrivals(inputs):
        while text := await arrivals.get():
            yield GenerationResult(inputs.request, "", partial_item=text)

    monkeypatch.setattr("tui.generator.views.poem.view.stream_results_in_thread", stream_arrivals)
    monkeypatch.setattr("tests.tui.app_driver._SLEEPING_WORKERS", ("_write_poem",))
    async with run_app() as driver:
        await driver.press("f5", "ctrl+n")
        arrivals.put_nowait("a red day\nto a way")
        await driver.wait_for_text("to a way")
        await driver.press("down", "m")
        arrivals.put_nowait("a red day\nto a way\nto the sea")
        await driver.wait_for_text("to the sea")
        await driver.press("y")
        assert get_lines(driver) == ["a red day", "my", "to the sea"]
        await driver.press("ctrl+z", "ctrl+z")
        assert get_lines(driver) == ["a red day", "to a way", "to the sea"]


async def test_form_is_shown_and_its_options_are_in_the_saved_command(tmp_path):
    async with run_app(size=(80, 24)) as driver:
        assert "real words · rhyme · 3 syllables" in driver.screen_text
        await driver.press("f6")
        for field, text in (("item-title", "Ode"), ("exclude", "m, w"), ("syllables", "2,4")):
            await driver.adjust_dial(field)
            await driver.paste(text)
        await driver.adjust_dial("rhyme", "!")
        assert "“Rhyme” takes a letter" in driver.screen_text
        await driver.press("backspace")
        await driver.paste("-AA")
        await driver.adjust_dial("plain", "right")
        assert "plain · rhyme -AA · 2,4 syllables" in driver.screen_text
        await driver.press("escape")
        await save_and_copy_command(driver)
        title, _, *lines = get_lines(driver)
        assert title == "Ode" and [*map(PROSODY.count_syllables, lines)] == [2, 4, 2]
        await driver.press("f2")
        assert driver.result.request.plain and not driver.result.request.constraints.rhyme
    text = (tmp_path / "items.txt").read_text().removesuffix("\n")
    assert text == run_copied_command(driver) and not {"m", "w"} & set(text)


async def test_form_controls_are_hidden_for_a_model_without_one(model):
    update_last_state(model=str(model))
    async with run_app() as driver:
        await driver.press("f6")
        assert "Top-k" in driver.screen_text
        assert not any(label in driver.screen_text for label in ("Form", "Rhyme", "Without"))
