import threading

import pytest

from engine.corpus import TextSource, load_corpus, read_corpus
from tests.factories import make_prose
from tests.tui.app_driver import run_app
from tui.corpus.tree import SourceTree
from tui.last_state import update_last_state


async def test_ticks_add_up_and_own_files_untick_the_default_speeches(model, fables):
    update_last_state(sources=())
    async with run_app() as driver:
        tree = driver.main_screen.query_one(SourceTree)
        assert tree.sources == ["speeches"]
        await driver.paste(f"'{fables}' ")  # dragged in while the seed text has the focus
        assert tree.sources == [str(fables)]
        assert driver.main_screen.generator.prompt_field.text == ""
        await driver.adjust_dial("sources")
        await driver.paste(text := make_prose(seed=1))
        assert tree.sources == [str(fables), TextSource(text)]
        assert "2 voices" in driver.screen_text


async def test_a_book_that_cannot_be_downloaded_says_why_and_does_not_train(model):
    async with run_app("austen") as driver:
        assert driver.main_screen.query_one(SourceTree).sources == ["austen"]
        assert "[x] Austen" in driver.screen_text
        await driver.press("ctrl+t")
        assert "Pride and Prejudice" in driver.notifications
        assert driver.main_screen.runner.run is None


async def test_the_picker_adds_a_file_and_hides_names_with_escapes(model, tmp_path):
    (tmp_path / "[red]notes.txt").write_text(make_prose(seed=2))
    (tmp_path / "evil\x1b[31m.txt").touch()
    async with run_app() as driver:
        await driver.press("ctrl+o")
        await driver.wait_for_text("[red]notes.txt")
        assert "evil" not in driver.screen_text
        await driver.paste("[red]notes.txt")
        await driver.press("enter")
        assert "[x] [red]notes.txt" in driver.screen_text


async def test_an_unclear_column_is_asked_for_and_can_be_changed(model, tmp_path):
    table = tmp_path / "table.csv"
    rows = zip(
        make_prose(40).strip().split("\n\n"), make_prose(40, 1).strip().split("\n\n"), strict=True
    )
    table.write_text("north,south\n" + "".join(f"{north},{south}\n" for north, south in rows))
    async with run_app(table) as driver:
        assert "Which column?" in driver.screen_text
        south_is_second = driver.screen_text.index("north") < driver.screen_text.index("south")
        await driver.press(*["down"] * south_is_second, "enter")
        assert driver.main_screen.corpus.settings.reading.column == "south"
        await driver.adjust_dial("column", "right")
        await driver.run_action("report")
        assert "north, south" in driver.screen_text  # the header, as a removal
        assert "north (or choose south)" in driver.screen_text
    async with run_app() as driver:
        assert driver.main_screen.corpus.settings.reading.column == "north"


async def test_loading_can_be_cancelled(model, fables, monkeypatch):
    may_read = threading.Event()

    def read_when_released(*arguments):
        may_read.wait(60)
        return read_corpus(*arguments)

    async with run_app() as driver:
        monkeypatch.setattr("tui.corpus.summary.read_corpus", read_when_released)
        driver.main_screen.corpus.add_paste(make_prose(seed=3))
        await driver.wait_for_text("esc Cancel")
        await driver.press("escape")
        may_read.set()
        assert "Reading was cancelled" in driver.screen_text


async def test_a_preset_sets_the_level_and_says_how_long_its_recipe_takes(model):
    async with run_app() as driver:
        await driver.adjust_dial("preset", "right", "right")
        assert driver.main_screen.query_one("#level").value == "word"
        assert "The whole recipe takes about" in driver.screen_text
        await driver.adjust_dial("time", *["left"] * 4)
        assert driver.main_screen.corpus.settings.budget_seconds == 10  # and no further
        await driver.press(*["right"] * 9)
        assert driver.main_screen.corpus.settings.budget_seconds is None


@pytest.mark.slow
async def test_the_starter_writes_at_first_launch_and_small_prose_starts_from_it(fables):
    fables.write_text(load_corpus(["speeches:washington"]).documents[0].train, encoding="utf-8")
    async with run_app(fables) as driver:
        assert driver.result.model_reference == "starter"
        assert "to learn the ticked text" in driver.screen_text
        start = driver.main_screen.query_one("#start")
        assert start.options[start.value] == "starter"
        await driver.adjust_dial("start", "left")
        assert driver.main_screen.corpus.settings.scratch
        await driver.press("ctrl+l")
        assert "Fine-tune" in driver.screen_text and "Delete" not in driver.screen_text


async def test_the_advanced_form_checks_values_as_they_are_typed(model):
    async with run_app() as driver:
        await driver.run_action("advanced")
        await driver.adjust_dial("hidden", "0")
        assert "hidden cannot be 0" in driver.screen_text
        await driver.press("enter", "backspace", "4", "8")
        assert "Units in each LSTM layer" in driver.screen_text
        await driver.adjust_dial("steps", "0")
        assert "steps cannot be 0. Expected int >= 1" in driver.screen_text
        await driver.press("backspace", "9", "enter")
        settings = driver.main_screen.corpus.settings
        assert (settings.values, settings.steps, settings.seconds) == ({"hidden": 48}, 9, None)
        assert "9 steps" in driver.screen_text


async def test_a_file_is_added_by_its_name_or_from_the_listing(model, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("A few words.")
    async with run_app() as driver:
        await driver.press("ctrl+o", *"b.txt", "enter")
        await driver.wait_for_text("[x] b.txt")
        await driver.press("ctrl+o")
        await driver.wait_for_text("a.txt")
        await driver.press("down", "down", "down", "enter", "enter")  # past .. and the home folder
        await driver.wait_for_text("[x] a.txt")


async def test_typing_replaces_a_value_and_escape_asks_before_it_is_lost(model):
    async with run_app() as driver:
        await driver.run_action("advanced")
        await driver.press("escape")
        assert driver.app.screen is driver.main_screen
        await driver.run_action("advanced")
        await driver.press("9", "s", "escape")
        assert "Apply the changes?" in driver.screen_text
        await driver.press("escape", "escape", "enter")
        assert driver.main_screen.corpus.settings.seconds == 9
        await driver.run_action("advanced")
        await driver.press("7", "s", "escape", "right", "enter")
        assert (
            driver.app.screen is driver.main_screen
            and driver.main_screen.corpus.settings.seconds == 9
        )
