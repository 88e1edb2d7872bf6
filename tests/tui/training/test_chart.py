import re
from math import exp

import pytest

from engine.model import Score
from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tui.curves import compute_ticks


def get_chart_rows(driver):
    chart = driver.main_screen.query_one("Chart")
    return [chart.render_line(y).text for y in range(chart.size.height)]


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
async def test_it_spans_the_run_from_its_start_and_marks_the_best_weights(model, size):
    async with run_app(size=size) as driver:
        top, *_, bottom, axis = rows = get_chart_rows(driver)
        assert re.match(r"33\.4 ┤[⠁-⣿]", top)
        min_loss = min(
            loss for _, loss in driver.main_screen.query_one("Chart").plot.curves[1].points
        )
        assert bottom.startswith(f"{exp(min_loss):.2f} ┤")
        assert "┬0:00" in axis and "┬0:30" in axis and axis.endswith("time")
        assert any(row.endswith("◆") for row in rows) and "best" in driver.screen_text
        assert "perplexity, log scale" in driver.screen_text


async def test_its_key_fills_the_screen_and_there_it_runs_by_steps_or_epochs(model):
    async with run_app(size=(80, 24)) as driver:
        await driver.press("ctrl+b", "x")
        assert "Generator" not in driver.screen_text and re.search(
            "┬1000.* steps", driver.screen_text
        )
        await driver.press("x", "z")
        assert (
            re.search("┬2─.* epochs", driver.screen_text)
            and float(get_chart_rows(driver)[0][:4]) < 7
        )
        await driver.press("ctrl+b", "x")
        assert driver.result.full_text.startswith("x")


async def test_each_overlay_has_a_marker_of_its_own(model):
    for name, tokens in (("first", 1000), ("second", 2500)):
        save_library_model(name, valid_tokens=tokens, valid=Score(1.5, tokens, 1.4))
    async with run_app() as driver:
        await driver.press("ctrl+l", "o", "down", "o", "escape")
        assert "×× second" in driver.screen_text and "○○ first" in driver.screen_text
        drawn = "".join(get_chart_rows(driver))
        assert drawn.count("×") > 5 and drawn.count("○") > 5


def test_ticks_are_round():
    assert [label for _, label in compute_ticks("time", 7300, 4)] == ["0:00", "1:00:00", "2:00:00"]
    assert [label for _, label in compute_ticks("epochs", 0.31, 4)] == ["0", "0.1", "0.2", "0.3"]
