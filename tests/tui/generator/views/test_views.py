from dataclasses import replace

from engine.files import get_state_directory
from engine.generation import predict_next_tokens
from engine.store import load_model
from tests.tui.app_driver import run_app
from tui.generator.views.editor.text_area import Editor
from tui.training.chart import Chart
from tui.widgets.page import TextPage


async def test_compare_view_shows_three_temperatures_with_repeats_marked(model):
    async with run_app() as driver:
        full_text = driver.result.text
        await driver.press("f2")
        assert all(
            heading in driver.screen_text for heading in ("greedy (0)", "ture 0.80", "ture 1.40")
        )
        greedy, middle, hot = driver.main_screen.query("#compare TextPage").results(TextPage)
        assert any(mark.kind == "repeated" for mark in greedy.marks)
        assert full_text.startswith(middle.text) and 500 <= len(middle.text) < len(full_text)
        assert len({greedy.text, middle.text, hot.text}) == 3 and len(hot.text) >= 500
        await driver.press("escape")
        assert driver.result.text == full_text


async def test_time_lapse_marks_the_selected_step_on_the_chart(model):
    async with run_app() as driver:
        chart = driver.main_screen.query_one(Chart)
        await driver.press("f3")
        assert "The qz;Te" in driver.screen_text
        await driver.press("right", "right")
        assert "miller sold the gate" in driver.screen_text
        assert chart.plot.marked_position == 32
        assert "step 1,600 · 0:32 · validation 4.34" in driver.screen_text
        await driver.press("f3")
        assert chart.plot.marked_position is None


async def test_surprise_view_regenerates_from_an_alternative_and_scores_a_paste(model, tmp_path):
    async with run_app() as driver:
        before = driver.result.tokens
        await driver.press("f4", "right", "right", "right", *["up"] * 9, "down", "enter")
        after = driver.result.tokens
        prefix_request = replace(
            driver.result.request, prompt="".join(token.text for token in before[:3]), chosen=()
        )
        second = predict_next_tokens(load_model(model).snapshot, prefix_request, 2)[1].token
        assert after[3].token == second
        assert after[:3] == before[:3] and after != before
        await driver.pilot.click("#surprise ProbabilityBars", offset=(0, 3))
        await driver.wait_until(lambda: driver.result.tokens[3] != after[3])
        await driver.press("ctrl+s", "enter")
        await driver.run_action("command")
        assert "picked by hand" in driver.app.clipboard
        await driver.press("escape")

        def read_perplexity():
            return float(
                driver.screen_text.rpartition("perplexity ")[2].split()[0].replace(",", "")
            )

        def count_rare_tokens():
            marks = driver.main_screen.query_one("#surprise TextPage").marks
            return sum(mark.kind in ("rare", "startling") for mark in marks)

        await driver.paste("The miller sold the gate.")
        assert count_rare_tokens() <= 2
        familiar_perplexity = read_perplexity()
        await driver.paste("Tlh mrlie sdlo hte gtea.")
        assert read_perplexity() > 3 * familiar_perplexity and count_rare_tokens() >= 5


async def test_editor_accepts_and_undoes_suggestions_in_a_persistent_draft(model):
    async with run_app(size=(31, 24)) as driver:
        await driver.press("f5", *"The")
        editor = driver.main_screen.query_one(Editor)
        suggestion = editor.continuation
        await driver.press("ctrl+g")
        assert editor.continuation not in ("", suggestion)
        suggestion = editor.continuation
        await driver.press("right")
        word = editor.text
        assert len("The") < len(word) < len("The" + suggestion)
        assert word == "The" + suggestion[: len(word) - 3] and len(word.split()) <= 2
        await driver.press("tab")
        assert editor.text == "The" + suggestion
        await driver.press("ctrl+z")
        assert editor.text == word == (get_state_directory() / "draft-1.txt").read_text()
    async with run_app() as driver:
        await driver.press("f5")
        assert driver.main_screen.query_one(Editor).text == word


async def test_save_writes_every_section_of_the_view(model, tmp_path):
    async with run_app() as driver:
        await driver.paste("The")  # without a prompt, the greedy text is only line feeds
        await driver.press("f2", "ctrl+s", "enter")
        saved = (tmp_path / "text.txt").read_text()
        texts = [page.text.strip() for page in driver.main_screen.query("#compare TextPage")]
        assert len(texts) == 3
        assert all(text and text in saved for text in texts)
        assert "greedy (0)" in saved and "textgen-tui" not in saved
        await driver.run_action("command")
        assert driver.screen_text.count("textgen-tui generate") == 3
        await driver.press("escape")
        await driver.press("f4")
        await driver.paste("The mill")
        await driver.press("ctrl+s", "enter")
        assert (tmp_path / "text-2.txt").read_text().count("%  ") == len("The mill")
        await driver.press("f3", "ctrl+s", "enter")
        assert (tmp_path / "text-3.txt").read_text() == "The qz;Te xk wwf\n"
