import shlex

from click.testing import CliRunner

from engine.corpus import CorpusOptions, TextSource, load_corpus
from engine.generation import generate
from engine.store import load_model
from tests.factories import make_prose
from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tui.cli import cli
from tui.last_state import update_last_state


async def save_and_copy_command(driver):
    await driver.press("ctrl+s", "enter")
    await driver.run_action("command")
    await driver.press("escape")


def run_copied_command(driver):
    return CliRunner().invoke(cli, shlex.split(driver.app.clipboard)[1:]).stdout.rstrip()


async def test_temperature_change_reuses_the_seed_until_again_is_pressed(model):
    async with run_app() as driver:
        await driver.press(*"The")
        first = driver.result
        assert first.full_text == "The" + generate(load_model(model).snapshot, first.request)
        await driver.press("up")
        assert "0.85 balanced" in driver.screen_text
        assert driver.result.text != first.text
        await driver.press("down")
        assert driver.result.text == first.text
        await driver.press("ctrl+g")
        assert driver.result.text != first.text
        await driver.pilot.click("#temperature", offset=(12, 0))
        await driver.wait_for_text("0.00 greedy")
        await driver.wait_for_text("100%")


async def test_freeze_and_history_retain_a_text(model):
    async with run_app() as driver:
        first = driver.result.text
        await driver.press("ctrl+f", "up", "x")
        assert driver.result.text == first
        assert "frozen until ^f" in driver.screen_text
        await driver.press("f2")
        assert "temperature 0.85" in driver.screen_text
        await driver.press("escape")
        assert driver.result.text == first
        await driver.press("ctrl+f")
        second = driver.result.text
        await driver.press("ctrl+z")
        assert driver.result.text == first != second
        await driver.press("ctrl+y")
        assert driver.result.text == second


async def test_the_command_reproduces_the_saved_text(model, tmp_path):
    async with run_app() as driver:
        await driver.paste('It\'s "so"\r--odd')
        await driver.press("f6", "right", *["down"] * 6, "right", "right", "escape")
        assert "top-p 0.95 · 100% miller" in driver.screen_text
        short_text = driver.result.text
        await driver.press("ctrl+n")
        assert driver.result.text.startswith(short_text) and driver.result.text != short_text
        await save_and_copy_command(driver)
    text = (tmp_path / "text.txt").read_text().removesuffix("\n")
    assert text == run_copied_command(driver)
    assert text.startswith('It\'s "so"\n--odd' + short_text)


async def test_save_overwrites_a_file_only_after_confirmation(model, fables):
    original_text = fables.read_text()
    async with run_app() as driver:
        await driver.press("ctrl+s")
        await driver.paste(fables.name)
        await driver.press("enter")
        assert "exists already" in driver.screen_text
        await driver.press("enter")
    assert fables.read_text() == original_text


async def test_endless_generation_stops_on_its_key(model):
    async with run_app() as driver:
        first = driver.result.text
        await driver.pilot.press("f12")
        await driver.wait_until(lambda: len(driver.result.text) > len(first) + 20)
        await driver.wait_for_text("Stop writing")
        await driver.press("f12")
        result = driver.result
        assert result.is_complete and result.text.startswith(first)
        assert result.text == generate(load_model(model).snapshot, result.request)


async def test_prompt_is_sanitized_with_unknown_characters_marked(model):
    async with run_app(size=(80, 24)) as driver:
        await driver.paste("[/bold] 猫\x1b[31m\x07")
        assert driver.screen_text.count("[/bold] 猫") == 2
        assert "\x1b" not in driver.screen_text
        assert (8, 9) in driver.result.unknown_spans


async def test_long_prompt_leaves_the_continuation_visible(model):
    async with run_app(size=(80, 24)) as driver:
        await driver.paste(seed_text := "The miller sold it. " * 5000)
        assert driver.result.full_text.startswith(seed_text)
        assert driver.result.text.split()[0] in driver.screen_text.partition("Temperature")[2]


async def test_copy_note_names_the_source_or_reports_a_missing_corpus(model):
    async with run_app() as driver:
        assert "not checked for copying" in driver.screen_text
    text = "abcdefghij " * 40
    update_last_state(
        model=str(
            save_library_model("parrot", text, corpus=load_corpus([TextSource(text, "Alphabet")]))
        )
    )
    async with run_app() as driver:
        assert "copied (underlined) from Alphabet" in driver.screen_text


async def test_list_model_generates_new_items_until_exhausted(model, tmp_path):
    names = [first + second + third for first in "bdkm" for second in "aio" for third in "lnrs"]
    names += [name + "a" + name[0] + "o" for name in names]
    text = "\n".join(names) + "\n"
    corpus = load_corpus([TextSource(text)], CorpusOptions(layout="list"))
    update_last_state(model=str(save_library_model("names", text, layout="list", corpus=corpus)))
    async with run_app() as driver:
        items = driver.result.text.split()
        assert len(set(items)) == 50 and not set(items) & set(names)
        await save_and_copy_command(driver)
        await driver.pilot.click("#temperature", offset=(12, 0))
        await driver.wait_for_text("Raise the temperature")
    text = (tmp_path / "items.txt").read_text().removesuffix("\n")
    assert text == run_copied_command(driver) and text.split() == items


async def test_text_from_an_earlier_prompt_reaches_the_clipboard_and_favourites(
    model, system_clipboard
):
    update_last_state(seed_texts=("Our Agnes", "Nobody"))
    async with run_app() as driver:
        await driver.press("ctrl+r", "down", "enter", "ctrl+c", "ctrl+k")
        assert driver.app.clipboard == driver.result.full_text
        assert driver.app.clipboard.startswith("Nobody")
        await driver.wait_until(lambda: system_clipboard == [driver.result.full_text])
        await driver.run_action("favourites")
        await driver.press("enter")
        assert "Nobody" in driver.screen_text


async def test_the_command_reproduces_duplicate_items(model, tmp_path):
    save_library_model("names", "ab\nba\n" * 20, layout="list")
    async with run_app() as driver:
        await driver.press(*"The", "ctrl+l", "enter")
        # A prose prompt is not carried over as an item prefix.
        assert driver.main_screen.generator.prompt_field.text == ""
        await driver.press("f6", "left", "left", *["down"] * 6, "right")
        await save_and_copy_command(driver)
        assert len(driver.result.items) == 20 > len(set(driver.result.items))
    text = (tmp_path / "items.txt").read_text().removesuffix("\n")
    assert text == run_copied_command(driver) and len(text.split()) == 20


async def test_the_command_reproduces_an_unfinished_text(model):
    async with run_app() as driver:
        first = driver.result.text
        await driver.pilot.press("f12")
        await driver.wait_until(lambda: len(driver.result.text) > len(first))
        text = driver.result.text
        await driver.app.screen.action_do("command")
        await driver.pilot.press("escape", "f12")
    assert run_copied_command(driver) == text.rstrip()


async def test_the_command_reproduces_a_text_with_a_stop_string(model, tmp_path):
    async with run_app() as driver:
        full_text = driver.result.text
        await driver.press("f6")
        await driver.adjust_dial("stop", "\\", "n", "escape")
        await save_and_copy_command(driver)
        assert driver.result.text == full_text.partition("\n")[0] != full_text
        assert "stops before “↵”" in driver.screen_text
        await driver.press("ctrl+n")
        assert "\n" in driver.result.text
    text = (tmp_path / "text.txt").read_text().removesuffix("\n")
    assert text == run_copied_command(driver)


async def test_voice_mixer_handles_32_voices_on_a_small_screen(model):
    voices = (*(f"Author number {number}" for number in range(31)), "Mary Zephyr")
    update_last_state(
        model=str(save_library_model("crowd", make_prose() + "ABCDEFGHIJKLMNOPQRSTUVWXYZ", voices))
    )
    async with run_app(size=(80, 24)) as driver:
        await driver.press("f6", "pagedown", "pagedown", *["down"] * 3, "right")
        assert "Author number 15 " in driver.screen_text and "Penalty" in driver.screen_text
        await driver.press("z", "right", "right", "right")
        assert driver.result.request.voices == (("Author number 15", 1), ("Mary Zephyr", 3))
        assert "Mary Zephyr        ━" in driver.screen_text
        await driver.press("pageup", "delete", "tab", "left")
        assert (driver.result.request.voices, driver.result.request.length) == ((), 500)


async def test_next_token_bars_appear_only_in_a_wide_pane(model):
    async with run_app(size=(80, 24)) as driver:
        assert " next " not in driver.screen_text
        await driver.press("f9")
        assert " next " in driver.screen_text
