import pytest

from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tests.tui.generator.test_pane import run_copied_command, save_and_copy_command
from tui.last_state import update_last_state

TURNS = "Ann: is the ferry late?\nBo: it is, again.\nCy: then we walk.\n"


@pytest.fixture
def chat_model(model):
    update_last_state(model=str(save_library_model("friends", TURNS * 20, layout="conversation")))


def get_turn_speakers(driver):
    return [turn.partition(":")[0] for turn in driver.result.full_text.splitlines()]


async def test_chat_reply_comes_from_the_selected_speaker(chat_model, tmp_path):
    async with run_app(size=(80, 24)) as driver:
        assert set(get_turn_speakers(driver)) == {"Ann", "Bo", "Cy"}
        assert "F5 Chat" in driver.screen_text
        await driver.press("f5")
        await driver.paste("late?")
        await driver.press("enter", "enter", "enter")
        assert driver.result.full_text.startswith("Ann: late?\n")
        assert len(get_turn_speakers(driver)) == 4 and "Ann" not in get_turn_speakers(driver)[1:]
        transcript = driver.result.full_text
        await driver.adjust_dial("own-speaker", "right")
        await driver.adjust_dial("other-speaker", "left")
        await driver.adjust_dial("message", *"no", "enter")
        assert driver.result.full_text.startswith(f"{transcript.rstrip()}\nBo: no\nCy:")
        reply = driver.result.text
        await driver.press("ctrl+g")
        await save_and_copy_command(driver)
        assert driver.result.text != reply and get_turn_speakers(driver)[-2:] == ["Bo", "Cy"]
        await driver.press("ctrl+z")
        assert driver.result.full_text == transcript
    text = (tmp_path / "text.txt").read_text().removesuffix("\n")
    assert text == run_copied_command(driver) and "\nBo: no\nCy:" in text


async def test_opening_a_model_of_prose_closes_the_chat(chat_model):
    async with run_app() as driver:
        await driver.press("f5", "enter", "ctrl+l", "down", "enter")
        assert "Generator · fables" in driver.screen_text and "You are" not in driver.screen_text


async def test_chat_is_restored_after_a_relaunch(chat_model):
    async with run_app(size=(80, 24)) as driver:
        await driver.press("f5")
        await driver.adjust_dial("own-speaker", "right")
        await driver.adjust_dial("message")
        await driver.paste("late?")
        await driver.press("enter")
        first_exchange = driver.result.full_text.rstrip()
        await driver.paste("why?")
        await driver.press("enter")
        await driver.paste("unsent")
        transcript = driver.result.full_text.rstrip()
    async with run_app(size=(80, 24)) as driver:
        await driver.press("f5")
        assert driver.result.full_text == transcript and "4 turns, saved" in driver.screen_text
        await driver.press("ctrl+z")
        assert driver.result.full_text == first_exchange
        await driver.press("enter")
        assert driver.result.full_text.startswith(f"{first_exchange}\nBo: unsent\n")


async def test_new_chat_keeps_the_last_one(chat_model):
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste("late?")
        await driver.press("enter")
        transcript = driver.result.full_text.rstrip()
        await driver.press("ctrl+n")
        assert "late?" not in driver.screen_text
        await driver.press("ctrl+r", "enter")
        assert driver.result.full_text == transcript


async def test_each_model_has_its_own_chat(chat_model):
    save_library_model("others", TURNS * 20, layout="conversation", seed=7)
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste("quack")
        await driver.press("enter", "ctrl+l", "enter")
        assert "Generator · others" in driver.screen_text and "quack" not in driver.screen_text
        await driver.press("ctrl+l", "down", "enter")
        assert "Generator · friends" in driver.screen_text and "Ann: quack" in driver.screen_text


async def test_unsaved_chat_blocks_quitting_and_is_printed_at_exit(chat_model, full_disk):
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste("late?")
        await driver.press("enter")
        assert "Not saved: No space left" in driver.screen_text
        await driver.press("ctrl+q")
        assert "The draft is not saved" in driver.screen_text
    assert "Ann: late?" in driver.app.exit_messages[0]
