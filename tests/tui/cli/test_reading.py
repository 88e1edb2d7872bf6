import json
from dataclasses import replace
from math import log

import pytest

from engine.corpus import CorpusOptions
from engine.layout import END_MARK
from engine.store import save_model
from tests.engine.corpus.sample_texts import POEMS
from tests.factories import make_fixed_snapshot, make_model
from tests.tui.cli.test_commands import run_command, run_json_command


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [{"poet": "AB"[n % 2], "id": n // 2, "text": poem} for n, poem in enumerate(POEMS)]
    (tmp_path / "poems.json").write_text(json.dumps(records))
    (tmp_path / "poems.txt").write_text("\nNEXT\n".join(POEMS))
    (tmp_path / "two.txt").write_text("ab\nb\n* * *\nb\nb\n* * *\nab\nb\n")
    return tmp_path


def save_fixed_model(working_directory, layout, **reading):
    ending = END_MARK if layout == "items" else "*"
    snapshot = make_fixed_snapshot({"a": 0.125, "b": 0.5, "\n": 0.25, ending: 0.125}, layout)
    model = make_model(snapshot)
    card = replace(model.card, reading=CorpusOptions(**reading))
    save_model(replace(model, card=card), working_directory / "m.safetensors")


def test_the_text_of_items_reads_back():
    text = run_command("corpus poems.txt --separator NEXT --text").stdout
    assert text == "\n* * *\n".join(POEMS) + "\n"
    assert run_command("corpus - --text", input=text).stdout == text


def test_removed_prints_each_passage_with_its_source_and_reason(working_directory):
    (working_directory / "a.html").write_text("<nav>Home\x1b[2J</nav><p>The ferry is late.</p>")
    reason = "menus, sidebars and hidden text"
    assert run_command("corpus a.html --removed").stdout == f"a.html: {reason}\n    Home\n\n"
    assert run_json_command("corpus a.html --removed") == [
        {"source": "a.html", "reason": reason, "text": "Home\x1b[2J"}
    ]


def test_the_options_reach_the_report():
    (report,) = run_json_command("corpus poems.json --column poet --column text --voice-by poet")
    assert (report["items"], report["voices"]) == (12, ["A", "B"])
    assert report["columns"] == ["poet", "text"]
    assert run_json_command("corpus poems.json --group-by id")[0]["items"] == 6
    assert run_json_command("corpus poems.txt --separator ''")[0]["separator"] == "\n"


@pytest.mark.parametrize("option", ["--column", "--group-by", "--voice-by", "--separator"])
def test_an_option_that_does_not_apply_is_refused_by_name(option):
    assert (
        f"{option} applies only to"
        in run_command(f"corpus poems.txt {option} x", exit_code=1).stderr
    )


def test_a_model_of_items_scores_other_files_as_items(working_directory):
    training_options = {"column": ("a", "b"), "separator": "%", "group_by": "c", "voice_by": "d"}
    save_fixed_model(working_directory, "items", encoding="utf-16", **training_options)
    rows = run_json_command("score m.safetensors two.txt --each")
    assert [row["text"] for row in rows] == ["ab\nb", "b\nb", "ab\nb"]
    assert rows[1]["loss"] == pytest.approx(log(2) * (1 + 2 + 1 + 3) / 4, rel=1e-5)
    assert run_json_command("score m.safetensors two.txt")[0]["tokens"] == len("ab\nb.b\nb.")


def test_model_of_lines_scores_items_without_end_marks(working_directory):
    save_fixed_model(working_directory, "lines")
    assert run_json_command("score m.safetensors two.txt")[0]["tokens"] == len(
        "ab b * * * b b * * * ab b "
    )


def test_each_line_is_scored_in_order_with_its_repeats(working_directory):
    save_fixed_model(working_directory, "list")
    lines = run_command("score m.safetensors - --each", input="b\nab\nb\n").stdout.splitlines()
    assert [line.split("\t")[::2] for line in lines] == [
        *(["1.5000", "b"], ["2.0000", "ab"], ["1.5000", "b"])
    ]
    assert (
        "--window does not apply"
        in run_command("score m.safetensors two.txt --each --window 5", 1).stderr
    )
