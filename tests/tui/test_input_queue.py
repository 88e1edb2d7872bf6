"""Keys that arrive in one burst have the same effect as keys typed slowly."""

from textual import events

from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tui.last_state import update_last_state


async def press_in_burst(driver, *keys):
    for key in keys:
        driver.app.post_message(events.Key(key, key if len(key) == 1 else None))
    await driver.wait_until_idle()


async def test_keys_after_tab_reach_the_next_field(model):
    update_last_state(
        model=str(save_library_model("names", "ariel\nmuriel\nida\n" * 9, layout="list"))
    )
    async with run_app(size=(80, 24)) as driver:
        await press_in_burst(driver, "f6", "tab", *"iel", "tab", "tab", "6", "down", "9")
        constraints = driver.result.request.constraints
        assert (constraints.ends_with, constraints.contains) == ("iel", "")
        assert (constraints.min_length, constraints.max_length) == (6, 9)


async def test_editing_keys_are_not_overtaken_by_characters(model):
    async with run_app() as driver:
        await press_in_burst(driver, *"Thx", "backspace", *"e", "home", *"A")
        assert driver.main_screen.generator.prompt_field.text == "AThe"


async def test_keys_follow_the_focus_into_a_view_and_a_dialog(model, tmp_path):
    async with run_app() as driver:
        await press_in_burst(driver, "f5", *"one two", "ctrl+f", *"one", "enter", *"six", "ctrl+s")
        await press_in_burst(driver, *"out", "enter", "!", "ctrl+s")
        assert driver.main_screen.generator.prompt_field.text == ""
    assert (tmp_path / "out.txt").read_text() == "six! two"
