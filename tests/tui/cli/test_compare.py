import pytest

from engine.store import read_card
from tests.factories import make_prose
from tests.tui.cli.test_commands import (  # noqa: F401
    TINY_PLAN_FLAGS,
    run_command,
    run_json_command,
    working_directory,
)


@pytest.fixture
def first_run(working_directory):  # noqa: F811
    run_command(f"train fables.txt --steps 9 --split 80/20/0 --lines {TINY_PLAN_FLAGS}")


@pytest.fixture
def two_runs(first_run):
    run_command("train --like fables --set hidden=24")


def test_like_changes_only_the_given_value(two_runs, tmp_path):
    first, second = run_json_command("compare fables fables-hidden-24")
    assert (first["differences"], second["differences"]) == ({"hidden": 16}, {"hidden": 24})
    assert first["comparable"] and first["parameters"] < second["parameters"]
    card = read_card(tmp_path / second["path"])
    assert second["valid_bits_per_character"] == pytest.approx(card.valid.bits_per_character)


def test_compare_saves_a_report_with_a_sample_of_each_run(two_runs, tmp_path):
    result = run_command("compare fables fables-hidden-24 --out r.html --prompt 'The miller'")
    assert "differ only in hidden" in " ".join(result.stdout.split())
    assert "Saved r.html" in result.stderr
    assert (tmp_path / "r.html").read_text("utf-8").count("<b>The miller</b>") == 2


def test_export_draws_several_runs_on_the_given_axis(two_runs, tmp_path):
    run_command("export fables fables-hidden-24 r.svg --axis epochs")
    assert ">epochs<" in (tmp_path / "r.svg").read_text("utf-8")


def test_like_needs_the_sources_of_an_uncached_corpus(first_run):
    run_command("cache clear --yes")
    assert "Give its sources" in run_command("train --like fables", exit_code=1).stderr
    assert "comparable" not in run_command("train fables.txt --like fables --steps 1").stderr
    _, second = run_json_command("compare fables fables-1-steps")
    assert second["differences"] == {"length": "1 step"}


def test_like_warns_that_other_text_is_not_comparable(first_run, tmp_path):
    (tmp_path / "tales.txt").write_text(make_prose(seed=1))
    result = run_command("train tales.txt --like fables --out t.safetensors")
    assert "not be comparable" in result.stderr
    assert "different held-out text" in run_command("compare fables t.safetensors").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train", "SOURCE"),
        ("train --like nothing", "textgen-tui models"),
        ("train --like m.safetensors --preset overfit", "--preset does not apply"),
        ("train --like m.safetensors --split 80/10/10", "need a SOURCE"),
        ("train --like m.safetensors --set hiden=3", "Did you mean hidden"),
        ("compare m.safetensors m.safetensors", "twice"),
        ("compare m.safetensors --out r.pdf", ".csv for the table"),
        ("compare m.safetensors --out nowhere/r.html", "nowhere"),
        ("compare m.safetensors --force", "--force does not apply"),
        ("compare m.safetensors --axis steps", "--axis does not apply"),
        ("export m.safetensors r.pdf", ".html for a report"),
        ("export m.safetensors starter both.safetensors", "holds one model"),
        ("export m.safetensors r.html --half", "--half does not apply"),
        ("export m.safetensors r.svg --prompt a", "--prompt does not apply"),
        ("export m.safetensors r.csv --axis time", "--axis does not apply"),
        ("export m.safetensors r.html --no-samples --prompt a", "--prompt does not apply"),
    ],
)
def test_invalid_arguments_report_their_cause(line, message):
    result = run_command(line, exit_code=2 if "SOURCE" in message else 1)
    assert message in result.stderr and result.stdout == ""
