import errno

import pytest

from engine.store import read_card
from engine.store.corpus_cache import delete_cached_corpus
from tests.factories import make_tiny_settings
from tests.tui.app_driver import run_app
from tests.tui.runs import start_endless_run


async def wait_until_run_ends(driver):
    await driver.wait_until(lambda: driver.main_screen.runner.run is None)
    await driver.wait_until_idle()


async def test_a_run_pauses_asks_before_another_and_stops(model):
    async with run_app() as driver:
        run = await start_endless_run(driver)
        await driver.wait_until(
            lambda: driver.result.model_reference is None
        )  # written by a snapshot
        await driver.press("f7")
        await driver.wait_for_text("paused")
        assert read_card(run.path).steps > 0
        await driver.press("f7", "ctrl+t")
        assert "End this run?" in driver.screen_text
        await driver.press("enter")
        assert driver.main_screen.runner.run is run
        await driver.adjust_dial("time", "right")
        assert "for the next run" in driver.screen_text
        await driver.press("f8")
        await wait_until_run_ends(driver)
        assert read_card(run.path).status == "stopped"
        assert " · test " in driver.screen_text
        assert driver.result.model_reference == run.path.stem


async def test_quitting_saves_and_the_next_launch_resumes_even_without_the_cache(model, fables):
    async with run_app() as driver:
        run = await start_endless_run(driver)
        driver.send_keys("ctrl+q")
        await driver.wait_until(lambda: driver.app.return_code == 0)
    card = read_card(run.path)
    assert card.status == "interrupted"
    delete_cached_corpus(card.corpus_digest)
    async with run_app() as driver:
        assert "Go on training?" in driver.screen_text
        await driver.press("enter")
        assert "Where is the text?" in driver.screen_text
        await driver.paste(str(fables))
        await driver.press("enter")
        await driver.wait_for_text("chars/s")
    assert read_card(run.path).steps > card.steps
    for offered in (True, False):
        async with run_app() as driver:
            assert ("Go on training?" in driver.screen_text) == offered
            await driver.press("escape")


@pytest.mark.slow
async def test_a_presets_samples_appear_side_by_side(model):
    async with run_app() as driver:
        driver.main_screen.corpus.settings = make_tiny_settings(preset="classic-char", steps=400)
        await driver.press("ctrl+t")
        await driver.wait_for_text("greedy (0)")
        assert "temperature 1.00" in driver.screen_text


async def test_an_error_in_the_run_is_shown_without_ending_the_app(model, monkeypatch, caplog):
    def raise_runtime_error(*arguments):
        raise RuntimeError("[/bold] simulated failure")

    monkeypatch.setattr("engine.runs.create_job", raise_runtime_error)
    async with run_app() as driver:
        await driver.press("ctrl+t")
        await driver.wait_for_text("[/bold] simulated failure")
        await driver.press("up")
        assert driver.result.request.sampling.temperature == 0.85
        assert "simulated failure" in caplog.text


async def test_the_bar_of_a_paused_run_follows_a_resize(model):
    async with run_app(size=(120, 40)) as driver:
        await start_endless_run(driver)
        await driver.press("f7")
        await driver.wait_for_text("· paused")
        await driver.pilot.resize_terminal(80, 24)
        await driver.wait_until_idle()
        assert "─  epoch" in driver.screen_text
        await driver.press("f8")
        await wait_until_run_ends(driver)


async def test_quitting_stays_open_for_a_run_that_cannot_be_saved(model, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with run_app() as driver:
        await start_endless_run(driver)
        monkeypatch.setattr("os.fsync", raise_disk_full)
        driver.send_keys("ctrl+q")
        await wait_until_run_ends(driver)
        assert "Export this model" in driver.notifications and driver.app.return_code is None


async def test_during_a_run_the_corpus_pane_collapses(model):
    async with run_app(size=(80, 24)) as driver:
        await driver.adjust_dial("time")
        await start_endless_run(driver)
        await driver.press("f7")
        chart = driver.main_screen.query_one("Chart")
        await driver.wait_until(lambda: chart.size.width > 70)
        assert chart.size.height - 1 >= 8  # without the axis
        await driver.pilot.resize_terminal(120, 40)
        await driver.wait_until(lambda: chart.size.height - 1 >= 16)
        await driver.pilot.click("Spine")
        await driver.wait_for_text("[x] fables.txt")
        await driver.adjust_dial("seed")
        assert "[x] fables.txt" not in driver.screen_text
        await driver.press("f8")
        await wait_until_run_ends(driver)
        assert "[x] fables.txt" in driver.screen_text
