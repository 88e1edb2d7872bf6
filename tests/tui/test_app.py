import subprocess
import sys

import pytest

from engine.errors import UserError
from engine.files import get_settings_path
from tests.tui.app_driver import run_app
from tui.actions import ACTIONS, GROUP_BY_ACTION
from tui.preferences import read_preferences
from tui.tour.screen import TourScreen


def write_settings(text):
    get_settings_path().parent.mkdir(exist_ok=True)
    get_settings_path().write_text(text)


async def test_every_action_has_a_method_on_its_provider(model):
    async with run_app() as driver:
        for view in ("together", "chat", "poem", "surprise", "inside", "time_lapse", "samples"):
            driver.main_screen.generator.views.switch_to(view)  # mounts the view
            await driver.press()
        await driver.press("ctrl+l")
        for name in ACTIONS:
            screen = (
                driver.app.screen
                if GROUP_BY_ACTION[name].provider_id == "library"
                else driver.main_screen
            )
            provider = (
                TourScreen
                if GROUP_BY_ACTION[name].provider_id == "tour"
                else screen.get_action_provider(name)
            )
            assert hasattr(provider, f"action_{name}"), name


async def test_a_remapped_key_works_and_shows_in_footer_and_help(model):
    write_settings('temperature = 0.3\n[keys]\nagain = "f10"\nreport = "ctrl+b"\n')
    async with run_app(size=(120, 70)) as driver:
        assert "F10 Again" in driver.screen_text and "0.30 repetitive" in driver.screen_text
        first = driver.result
        await driver.press("ctrl+g")
        assert driver.result is first
        await driver.press("f10")
        assert driver.result.text != first.text
        await driver.press("ctrl+b")
        assert "Vocabulary" in driver.screen_text
        await driver.press("escape", "f1")
        assert "F10       Write again" in driver.screen_text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("time = ", "line 3"),
        ('tiem = "1m"', "line 3: there is no setting called 'tiem'. Did you mean time"),
        ('time = "soon"', "line 3: time cannot be 'soon'"),
        ("temperature = 9", "line 3: temperature cannot be 9"),
        ('theme = "inky"', "line 3: there is no theme called 'inky'"),
        ('[keys]\ntrian = "f10"', "line 4: there is no action called 'trian'"),
        ('[keys]\ntrain = "control-t"', "line 4: 'control-t' is not a key"),
        ('[keys]\ntrain = "t"', "line 4: 't' is needed for typing"),
        ('[keys]\ntrain = "f2"\nagain = "f2"', "line 4: f2 is the key of again too"),
    ],
)
def test_invalid_setting_reports_its_line(line, message):
    write_settings(f"# time = 1\n\n{line}\n")
    with pytest.raises(UserError, match=message):
        read_preferences(["ink"])


async def test_the_palette_runs_actions_and_the_next_launch_restores_the_state(model, tmp_path):
    write_settings("nonsense = 1")
    other = tmp_path / "other.txt"
    other.write_text("Too short.")
    async with run_app(other) as driver:
        assert "line 1: there is no setting called 'nonsense'" in driver.notifications
        await driver.press(*"Our", "ctrl+p")
        await driver.paste("light or")
        await driver.wait_until(
            lambda: "Add book" not in driver.screen_text and "Light or dark" in driver.screen_text
        )
        await driver.press("enter")
        await driver.wait_until(lambda: driver.app.theme == "paper")
    async with run_app() as driver:
        assert driver.app.theme == "paper"
        assert "[x] other.txt" in driver.screen_text
        assert driver.result.full_text.startswith("Our")


async def test_a_dialog_that_closes_twice_leaves_the_panes_open(model):
    async with run_app() as driver:
        await driver.press("ctrl+p")
        palette = driver.app.screen
        palette.dismiss()
        palette.dismiss()
        await driver.wait_until_idle()
        assert driver.app.screen is driver.main_screen


async def test_any_pane_fills_the_screen(model):
    async with run_app(size=(80, 24)) as driver:
        titles = ("─ Corpus", "─ Training", "─ Generator")
        for widget, title in zip(("#sources", "Chart", "#seed"), titles, strict=True):
            driver.main_screen.query_one(widget).focus()
            await driver.press("f9")
            assert [other for other in titles if other in driver.screen_text] == [title]
            await driver.press("escape")
        assert all(title in driver.screen_text for title in titles)
        await driver.adjust_dial("sources", "f9", "f5", "x")
        assert "saved as you type" in driver.screen_text and driver.result.text == "x"


def test_the_first_frame_needs_neither_numpy_nor_the_picker():
    code = "import sys, tui.launch; print({'numpy', 'textual_fspicker'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_key_override_takes_precedence_over_a_default(model):
    write_settings('[keys]\nreport = "ctrl+t,ctrl+b"\n')
    async with run_app() as driver:
        assert not driver.notifications and "F10 Big chart" in driver.screen_text
        for key in ("ctrl+t", "ctrl+b"):
            await driver.press(key)
            assert "Vocabulary" in driver.screen_text and driver.main_screen.runner.run is None
            await driver.press("escape")


async def test_palette_lists_every_enabled_action(model):
    async with run_app(size=(80, 24)) as driver:
        assert "^d Commands" in driver.screen_text and "model “fables”" in driver.screen_text
        help_text = " ".join(command.help for command in driver.main_screen.get_commands())
        for name, action in ACTIONS.items():
            if GROUP_BY_ACTION[name].scope != "focus" and driver.main_screen.get_action_label(name):
                assert action.description in help_text
        await driver.press("ctrl+d")
        await driver.paste("compare")
        await driver.wait_until(
            lambda: "Add book" not in driver.screen_text and "Three temp" in driver.screen_text
        )
        await driver.press("enter")
        await driver.wait_for_text("greedy (0)")
