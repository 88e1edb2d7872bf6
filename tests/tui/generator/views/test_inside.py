from dataclasses import replace

import pytest

from engine.corpus import CorpusOptions, TextSource, load_corpus
from engine.files import get_library_directory
from engine.layout import END_MARK, Layout
from engine.store import save_model
from engine.store.corpus_cache import store_corpus
from engine.tokens import CharacterTokenizer, SubwordTokenizer, WordTokenizer
from tests.factories import (
    make_model,
    make_prose,
    make_prose_corpus,
    make_random_snapshot,
    make_tiny_settings,
)
from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tui.last_state import update_last_state
from tui.widgets.heat_page import BAR_CHARACTERS

SMALL_SCREEN = (80, 24)


def get_bar_heights(driver, text_below):
    rows = driver.screen_text.splitlines()
    row = next(index for index, text in enumerate(rows) if text_below in text)
    start = rows[row].index(text_below)
    return [BAR_CHARACTERS.index(bar) for bar in rows[row - 1][start : start + len(text_below)]]


@pytest.fixture
def one_hot_model(fables, no_starter):
    """Open a model with one cell per character: 0.76 after that character, otherwise 0."""
    update_last_state(
        model=str(save_library_model(corpus=make_prose_corpus())), sources=(str(fables),)
    )


async def test_pattern_search_shows_the_matching_cell_as_bars(one_hot_model, tmp_path):
    async with run_app(size=SMALL_SCREEN) as driver:
        await driver.press("ctrl+x")
        assert driver.screen_text.count("too rare") == 2 and "▸line position" in driver.screen_text
        await driver.press("p", "a", "enter")
        assert "follows “a”: r = +1.00" in driver.screen_text
        await driver.press("t")
        await driver.paste("a-salad")
        await driver.press("enter")
        assert get_bar_heights(driver, "a-salad") == [6, 3, 3, 6, 3, 6, 3]
        assert "After “a”" in driver.screen_text and "+0.76" in driver.screen_text
        await driver.press("right", "right", "g", "g")
        assert "After “s”" in driver.screen_text
        assert "Forget gate: how much it keeps" in driver.screen_text
        assert get_bar_heights(driver, "a-salad") == [0] * 7
        await driver.pilot.click("#signals", offset=(2, 4))
        await driver.wait_for_text("Output gate: ")
        assert get_bar_heights(driver, "a-salad") == [6] * 7
        await driver.press("ctrl+s", "enter")
        assert (
            "0.762        1.000        0.000        1.000  a" in (tmp_path / "text.txt").read_text()
        )
        await driver.press("g", "n")
        assert "picked by hand" in driver.screen_text and get_bar_heights(driver, "a-salad")[0] == 3
        await driver.press("t")
        assert "a-salad" not in driver.screen_text


async def test_invalid_or_slow_pattern_is_rejected(one_hot_model, monkeypatch):
    monkeypatch.setattr("engine.inspection.properties._PATTERN_TIMEOUT_SECONDS", 0.05)
    async with run_app(size=SMALL_SCREEN) as driver:
        await driver.press("ctrl+x", "p", "[", "/", "enter")
        assert "not a regular expression" in driver.screen_text
        await driver.press("backspace", "backspace")
        await driver.paste(r"(.|..|.?)*(.|..)*\1\2[#%]")
        await driver.press("enter")
        assert "takes too long" in driver.notifications and "a pattern…" in driver.screen_text
        await driver.press("down", "down")
        assert "▸line position" in driver.screen_text and "r = " in driver.screen_text


@pytest.mark.parametrize(
    ("tokenizer", "layout"),
    [
        (WordTokenizer().extend_vocabulary([make_prose()]), Layout.PROSE),
        (SubwordTokenizer.learn([make_prose()], 40), Layout.LIST),
        (CharacterTokenizer().extend_vocabulary([make_prose(), END_MARK]), Layout.ITEMS),
    ],
    ids=["words", "subwords in a list", "items"],
)
async def test_inside_view_shows_layers_and_pointer_for_each_tokenizer(
    tokenizer, layout, fables, no_starter
):
    text = make_prose().replace(
        "\n\n", "\n* * *\n" if layout is Layout.ITEMS else layout.terminator
    )
    corpus = load_corpus([TextSource(text)], CorpusOptions(layout=layout))
    snapshot = replace(make_random_snapshot(tokenizer, layers=2, pointer=8), layout=layout)
    path = get_library_directory() / "deep.safetensors"
    save_model(make_model(replace(snapshot, max_item_tokens=20), corpus_digest=corpus.digest), path)
    store_corpus(corpus, path)
    update_last_state(model=str(path), sources=(str(fables),))
    async with run_app(size=SMALL_SCREEN) as driver:
        await driver.press("ctrl+x", "n")
        layer = driver.screen_text.partition(" of layer ")[2][0]
        await driver.press("l")
        assert f" of layer {3 - int(layer)}, picked" in driver.screen_text
        await driver.paste("The old fox sold [/b] 猫\x1b[2J the gate")
        await driver.press(*"gggg", *["right"] * 3)
        assert "▸pointer" in driver.screen_text
        assert " back " in driver.screen_text
        assert not driver.notifications
        heights = get_bar_heights(driver, "The old fox sold [/b]")
        assert max(heights) == len(BAR_CHARACTERS) - 1 and heights[-1] == 0


@pytest.mark.slow
async def test_inside_view_retraces_the_same_text_for_each_snapshot(fables, no_starter):
    async with run_app(fables) as driver:
        driver.main_screen.corpus.settings = make_tiny_settings(
            {"stop_early": False, "epochs": 1e6}, steps=10**7
        )
        await driver.press("ctrl+t")
        await driver.wait_for_text("chars/s")
        await driver.press("ctrl+x")
        view = driver.main_screen.generator.views.inside
        await driver.wait_until(lambda: view.finding and view.traced_text)
        traced_text, finding = view.traced_text, view.finding
        await driver.wait_until(
            lambda: view.finding != finding and view.traced_text.trace is not traced_text.trace
        )
        assert view.traced_text.text == traced_text.text and driver.main_screen.runner.run
