import re

import pytest

from engine.comparison import compare, load_runs
from engine.corpus import load_corpus
from engine.files import get_library_directory
from engine.model import Score
from engine.runs import start_run
from engine.store import delete_cached_corpus, list_cached_corpora, list_models
from engine.store.corpus_cache import load_cached_corpus
from tests.factories import make_prose, make_prose_corpus, make_tiny_settings
from tests.tui.app_driver import run_app
from tests.tui.factories import save_library_model
from tests.tui.runs import make_endless_settings


def list_model_names():
    return {entry.name for entry in list_models()}


async def test_a_model_is_exported_imported_renamed_and_opened(model, tmp_path):
    async with run_app() as driver:
        await driver.press("ctrl+l", "e", "enter", "enter")
        assert "may recite" in driver.notifications
        await driver.press("i")
        await driver.paste(str(tmp_path / "fables.safetensors"))
        await driver.press("enter")
        assert list_model_names() == {"fables", "fables-2"}
        await driver.press("r")
        await driver.paste("fables")
        await driver.press("enter")
        assert "already" in driver.screen_text
        await driver.press(*"-gift", "enter", "enter")
        assert "Generator · fables-gift" in driver.screen_text


async def test_deleting_asks_and_takes_the_corpus_with_its_last_model(model):
    corpus = make_prose_corpus()
    save_library_model("doomed", corpus=corpus)
    async with run_app() as driver:
        await driver.press("ctrl+l", "d")
        assert "No other model uses its corpus" in driver.screen_text
        await driver.press("enter")
        assert "doomed" in list_model_names()
        await driver.press("d", "left", "enter")
    assert list_model_names() == {"fables"}
    assert load_cached_corpus(corpus.digest) is None


async def test_only_runs_on_the_same_held_out_text_are_overlaid(model):
    save_library_model("cousin")
    save_library_model("stranger", held_out_digest="c" * 64)
    (get_library_directory() / "torn.safetensors").write_bytes(b"torn")
    async with run_app() as driver:
        await driver.press("ctrl+l")
        assert "cut short" in driver.screen_text
        await driver.press("down", "o")
        assert "cannot be compared" in driver.notifications
        await driver.press("down", "o", "escape")
        assert "×× cousin" in driver.screen_text


async def test_fine_tuning_sets_the_start_and_a_renamed_model_stays_reproducible(model):
    async with run_app() as driver:
        await driver.press("ctrl+l", "r", *"new", "enter", "f")
        assert driver.main_screen.corpus.settings.start_from == str(model.with_stem("new"))
        assert driver.result.model_reference == "new"


async def test_the_legend_and_the_library_give_each_run_the_same_bits_per_character(model):
    save_library_model("pieces", valid_tokens=1000, valid=Score(2.5, 1000, 1.44))
    async with run_app() as driver:
        assert re.findall(r"validation ([\d.]+)", driver.screen_text) == ["3.94", "3.94"]
        assert re.findall(r"train ([\d.]+)", driver.screen_text) == ["3.32", "3.32"]
        await driver.press("ctrl+l", "o")
        assert re.search(r"pieces .* 1\.44 .*\n.*fables .* 1\.98 ", driver.screen_text)
        await driver.press("escape")
        assert re.search(r"fables 1\.98 .* pieces 1\.44", driver.screen_text), driver.notifications
        open_loss, overlay_loss, _ = (
            curve.points[-1][1] for curve in driver.main_screen.query_one("Chart").plot.curves
        )
        assert (open_loss, overlay_loss) == pytest.approx((1.98, 1.44))
        assert (
            "Training · bits per character" in driver.screen_text
            and "perplexity: train" in driver.screen_text
        )
        assert len(re.findall(r"validation [\d.]+", driver.screen_text)) == 1


async def test_cached_corpora_are_listed_and_cleared_after_confirmation(model):
    save_library_model("tales", corpus=make_prose_corpus())
    async with run_app(size=(80, 24)) as driver:
        await driver.run_action("kept_texts")
        assert "KB · for tales" in driver.screen_text
        await driver.press("enter", "enter", "escape")
        assert len(list_cached_corpora()) == 1
        await driver.press("ctrl+l", "k", "enter", "left", "enter")
        await driver.wait_for_text("None.")
    assert list_cached_corpora() == [] and "tales" in list_model_names()


async def test_runs_on_one_text_are_compared_at_a_key_and_ticks_choose_others(model, tmp_path):
    save_library_model("cousin", valid=Score(1.0, 2500, 1.443), preset="overfit")
    save_library_model("stranger", held_out_digest="c" * 64)
    async with run_app(size=(80, 24)) as driver:
        await driver.press("ctrl+l", "c")
        assert "No other run has the held-out text of stranger" in driver.notifications
        await driver.press("down", "c")
        assert re.search(
            r"preset +none +overfit .*\n.*Bits/char +1\.980 +1\.443 best", driver.screen_text
        )
        await driver.press("e", "enter", "enter")
        await driver.wait_until(lambda: "Saved to" in driver.notifications)
        assert "cousin predicts" in (tmp_path / "comparison.html").read_text("utf-8")
        await driver.press("escape", "space", "r", *"kin", "enter")
        await driver.press("up", "space", "c")
        assert (
            "not comparable" in driver.screen_text
            and "kin on fables; stranger on" in driver.screen_text
        )
        await driver.press("escape", "e", "down", "down", "enter", "enter")
        await driver.wait_until(lambda: (tmp_path / "comparison.csv").exists())


async def test_a_run_is_varied_from_the_library(model):
    first = start_run(make_prose_corpus(), make_tiny_settings(steps=5)).finish().path
    async with run_app(size=(80, 24)) as driver:
        await driver.press("ctrl+l", "v")
        assert re.search(r"hidden +16 ", driver.screen_text)
        assert "enter Train" in driver.screen_text
        await driver.press(*"24", *["down"] * 5, *"gone", "enter")
        assert "no model file" in driver.screen_text
        await driver.press(*["backspace"] * 4, "enter")
        second = first.with_stem(f"{first.stem}-hidden-24")
        await driver.wait_until(lambda: second.exists() and driver.main_screen.runner.run is None)
        assert driver.app.screen is driver.main_screen
    assert compare(load_runs([first, second])).differences == {"hidden": (16, 24)}


async def test_varying_a_fine_tune_offers_the_network_only_from_scratch(model):
    save_library_model("tuned", corpus=make_prose_corpus(), started_from="fables")
    async with run_app(size=(80, 24)) as driver:
        await driver.press("ctrl+l", "v")
        assert "Vary tuned" in driver.screen_text and driver.app.focused.id == "rate"
        assert not re.search(r"(hidden|layers|level)  ", driver.screen_text)
        await driver.press("down", "down", *"scratch")
        assert re.search(r"hidden +32 ", driver.screen_text)


async def test_varying_asks_for_an_uncached_corpus_and_before_stopping_a_run(model, tmp_path):
    (tmp_path / "fables.txt").write_text(make_prose())
    corpus = load_corpus([str(tmp_path / "fables.txt")])
    start_run(corpus, make_tiny_settings(steps=5, name="first")).finish()
    delete_cached_corpus(corpus.digest)
    async with run_app() as driver:
        driver.main_screen.runner.train(
            make_prose_corpus(split=(70, 30, 0)), make_endless_settings()
        )
        await driver.wait_until(lambda: len(list_model_names()) == 3)
        await driver.press("f7")  # a paused run leaves the app idle between keys
        await driver.run_action("export_shown")
        await driver.press("down", "enter", "enter")
        await driver.wait_until(lambda: list(tmp_path.glob("*.html")))
        await driver.press("ctrl+l", "down", "v")
        await driver.paste(str(tmp_path / "fables.txt"))
        await driver.press("enter", *"24", "enter")
        await driver.wait_for_text("End this run?")
        await driver.press("left", "enter")
        await driver.wait_until(
            lambda: (
                "first-hidden-24" in list_model_names() and driver.main_screen.runner.run is None
            )
        )
