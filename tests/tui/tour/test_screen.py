import re
import tempfile
import threading
from dataclasses import replace

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

from engine.files import get_cache_directory
from engine.model import compute_perplexity
from engine.store import list_models
from tests.tui.app_driver import run_app
from tests.tui.runs import start_endless_run
from tui.formatting import format_perplexity
from tui.last_state import load_last_state
from tui.tour.lessons import Lesson
from tui.widgets.heat_page import HeatMapPage

SMALL = (80, 24)
STEPS = {"tales": 150, "a few tales": 800, "animals": 600}


@pytest.fixture(autouse=True)
def temporary_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


@pytest.fixture
def lessons_with_step_budget(monkeypatch):
    get_timed_settings = Lesson.settings.fget

    def get_settings(lesson):
        values = get_timed_settings(lesson).values | {"evaluations": 5}
        return replace(
            get_timed_settings(lesson), seconds=None, steps=STEPS[lesson.name], values=values
        )

    monkeypatch.setattr(Lesson, "settings", property(get_settings))


def get_guide_text(driver):
    return " ".join(
        line.strip("▌ ") for line in driver.screen_text.splitlines() if line.startswith("▌")
    )


async def wait_for_guide_text(driver, pattern):
    await driver.wait_until(lambda: re.search(pattern, get_guide_text(driver)))
    return re.search(pattern, get_guide_text(driver))


async def assert_no_files_remain(driver, temporary_directory):
    await driver.wait_until(
        lambda: "training" not in (thread.name for thread in threading.enumerate())
    )
    await driver.wait_until(lambda: not any(temporary_directory.glob("textgen-tour-*")))
    assert not any(get_cache_directory().glob("corpora/*"))
    assert [entry.name for entry in list_models()] == ["fables"]


@pytest.mark.slow
async def test_each_stop_describes_the_results_of_its_run(
    model, lessons_with_step_budget, temporary_directory, tmp_path
):
    async with run_app(size=SMALL) as driver:
        await driver.press("ctrl+u", "enter")
        learning_match = await wait_for_guide_text(
            driver, r"Its perplexity fell to (\S+)\. .* gets (\S+)\."
        )
        trained_model = driver.app.screen.generator.state.active_model.model
        losses = trained_model.card.valid.loss, trained_model.history.baseline.loss
        assert learning_match.groups() == tuple(
            format_perplexity(compute_perplexity(loss)) for loss in losses
        )

        await driver.press("f3")
        assert "Stage" in driver.screen_text and "Next" not in driver.screen_text
        await driver.press("escape", "enter", "up")
        await wait_for_guide_text(driver, r"made up: \d+% at 0.00, \d+% at 0.95, [1-9]\d+% at 1.55")

        await driver.press("enter")
        overfitting_match = await wait_for_guide_text(
            driver, r"scored (\S+) on its own tales and (\S+) on .* are kept"
        )
        train, valid = overfitting_match.groups()
        assert re.search(rf"validation {valid} .* train {train} ", driver.screen_text)

        await driver.press("backspace", "backspace")
        assert (await wait_for_guide_text(driver, "2/7.* to (\\S+)\\. "))[1] == learning_match[1]
        assert f"validation {learning_match[1]}" in driver.screen_text
        assert driver.app.screen.runner.run is None
        await driver.press("enter", "enter")
        await wait_for_guide_text(driver, "are kept")

        await driver.press("enter")
        await driver.wait_until(lambda: "model “animals”" in driver.screen_text)
        await driver.wait_until_idle()
        assert (
            float((await wait_for_guide_text(driver, r"has taken the job \(r = .(\S+)\)"))[1])
            > 0.85
        )
        view = driver.app.screen.generator.views.inside
        heat_values = np.array(view.query_one(HeatMapPage)._values)
        assert np.corrcoef(heat_values, view.traced_text.property_mask)[0, 1] > 0.8
        await driver.press("enter", "g", "g")
        assert (
            int((await wait_for_guide_text(driver, r"keeps (\d+)% at each character inside"))[1])
            > 80
        )
        gates_text = re.search(r"Cell \d+ keeps .* one\.", get_guide_text(driver))[0]
        await driver.press("enter")
        assert "enter Finish" in driver.screen_text
        await driver.press("h", "enter")
        await driver.wait_until(lambda: driver.notifications)
        driver.app.clear_notifications()
        page = LexborHTMLParser((tmp_path / "hand-out.html").read_text("utf-8"))
        assert (len(page.css("figure > svg")), len(page.css("blockquote"))) == (3, 3)
        for text in (learning_match[0], overfitting_match[0], gates_text, f"text{valid}"):
            assert text in page.body.text()
        assert "bits" not in page.body.text()
        await driver.press("enter")
        assert driver.app.screen is driver.main_screen and not driver.notifications
        await assert_no_files_remain(driver, temporary_directory)


@pytest.mark.parametrize("awaited_text", ["Welcome", "working…", "chars/s"])
async def test_leaving_at_any_point_restores_the_panes(awaited_text, model, temporary_directory):
    async with run_app(size=SMALL) as driver:
        await driver.press(*"Our", "up", "ctrl+f")
        await driver.press("ctrl+u")
        assert driver.main_screen.generator.prompt_field.text == ""
        await driver.press("ctrl+f", *"Our", "ctrl+f")
        before = driver.screen_text
        await driver.app.run_action("screen.do('tour')")
        if awaited_text != "Welcome":
            driver.send_keys("enter")
        await driver.wait_for_text(awaited_text)
        driver.send_keys("x", "ctrl+t", "ctrl+l", "escape")
        await driver.wait_until(lambda: driver.app.screen is driver.main_screen)
        await driver.wait_until_idle()
        assert driver.screen_text == before
        await assert_no_files_remain(driver, temporary_directory)
    assert (load_last_state().model, load_last_state().seed_text) == (str(model), "Our")
    assert not driver.app.exit_messages


async def test_going_back_to_the_welcome_does_not_restart_the_run(model, temporary_directory):
    async with run_app(size=SMALL) as driver:
        await driver.press("ctrl+u", "backspace", "h")
        driver.send_keys("enter")
        await driver.wait_for_text("chars/s")
        run = driver.app.screen.runner.run
        driver.send_keys("backspace")
        await driver.wait_for_text("1/7 Welcome")
        driver.send_keys("enter")
        await driver.wait_for_text("chars/s")
        assert driver.app.screen.runner.run is run
        driver.send_keys("escape")
        await assert_no_files_remain(driver, temporary_directory)


async def test_quitting_in_a_run_of_the_tour_leaves_no_run_to_resume(model, temporary_directory):
    async with run_app(size=SMALL) as driver:
        await driver.press("ctrl+u", "enter")
        await driver.wait_for_text("chars/s")
        driver.send_keys("ctrl+q")
        await driver.wait_until(lambda: driver.app.return_code == 0)
    await assert_no_files_remain(driver, temporary_directory)
    assert not driver.app.exit_messages and load_last_state().model == str(model)


async def test_the_first_screen_offers_the_tour_which_asks_before_it_ends_a_run(fables, no_starter):
    async with run_app(fables, size=SMALL) as driver:
        assert (
            "an LSTM" in driver.screen_text
            and "Ctrl+U to take a short guided tour" in driver.screen_text
        )
        await driver.press("f1")
        assert all(
            term in driver.screen_text for term in ("LSTM", "Perplexity", "Validation", "Baseline")
        )
        await driver.press("escape")
        await start_endless_run(driver)
        await driver.press("ctrl+u")
        assert "End this run?" in driver.screen_text
        await driver.press("left", "enter")
        await driver.wait_for_text("Welcome")
        assert list_models()[0].card.status == "interrupted"
