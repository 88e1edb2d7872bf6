import json
import shlex
from dataclasses import replace

import pytest
from click.testing import CliRunner

from engine.corpus import CorpusOptions
from engine.layout import END_MARK
from engine.store import load_model, save_model
from tests.factories import (
    TINY_PLAN_VALUES,
    make_fixed_snapshot,
    make_model,
    make_prose,
    make_random_snapshot,
)
from tests.tui.runs import SHORT_RUN_REGULARIZATION
from tui.cli import cli

TINY_PLAN_FLAGS = " ".join(
    f"--set {name}={value}" for name, value in (TINY_PLAN_VALUES | SHORT_RUN_REGULARIZATION).items()
)


def run_command(line, exit_code=0, **options):
    result = CliRunner().invoke(cli, shlex.split(line), catch_exceptions=False, **options)
    assert result.exit_code == exit_code, result.output
    return result


def run_json_command(line):
    return [json.loads(row) for row in run_command(f"{line} --json").stdout.splitlines()]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fables.txt").write_text(make_prose())
    (tmp_path / "empty.txt").touch()
    (tmp_path / "tiny.txt").write_text("Too short.")
    save_model(make_model(make_random_snapshot(voices=("one", "two"))), tmp_path / "m.safetensors")
    return tmp_path


def train_fables(options="--steps 2"):
    """Train the library model "fables", and return the last event."""
    return run_json_command(f"train fables.txt --seed 1 {options} {TINY_PLAN_FLAGS}")[-1]


def test_train_reports_the_steps_and_splits_that_were_requested():
    final_event = train_fables("--steps 5 --split 80/20/0")
    assert (final_event["event"], final_event["steps"]) == ("finished", 5)
    assert final_event["valid_loss"] and final_event["test_loss"] is None


def test_score_of_the_validation_split_equals_that_of_the_run():
    final_event = train_fables("--steps 5 --split 80/20/0")
    (score,) = run_json_command("score fables fables.txt --part valid")
    assert score["loss"] == final_event["valid_loss"]


def test_score_covers_the_whole_text_by_default():
    assert run_json_command("score m.safetensors fables.txt")[0]["tokens"] == len(make_prose())


def test_resume_prints_a_summary():
    train_fables()
    output = run_command("resume fables --time 0.3s").stdout
    assert "n-gram baseline" in output
    assert "textgen-tui generate fables" in output


def test_generate_prints_the_same_text_as_json():
    line = "generate m.safetensors --prompt 'The old' --length 200 --seed 4"
    (report,) = run_json_command(line)
    assert run_command(line).stdout == report["text"] + "\n"
    assert len(report["text"]) == len("The old") + 200


def test_generate_reports_what_a_trained_model_copies():
    assert train_fables("--steps 400")["valid_perplexity"] < 3
    # The text is long enough to have copies with the weights of any machine.
    (report,) = run_json_command("generate fables --length 9000 --seed 4 --temperature 0.6")
    corpus_text = make_prose().lower().replace("\n", " ")
    assert report["copies"]
    assert all(copy["text"].lower().replace("\n", " ") in corpus_text for copy in report["copies"])


def test_models_lists_a_renamed_model():
    train_fables()
    run_command("models rename fables aesop")
    (entry,) = run_json_command("models")
    assert (entry["name"], entry["level"]) == ("aesop", "char")


def test_models_delete_needs_a_confirmation():
    train_fables()
    assert "cached corpus" in run_command("models delete fables", exit_code=1, input="n\n").stderr
    assert "fables" in run_command("models").stdout
    run_command("models delete fables --yes")
    assert run_json_command("models") == []


def test_corpus_is_cached_only_while_a_model_references_it(working_directory, home):
    def list_cache_files():
        return list((home / "cache" / "corpora").glob("*"))

    run_command("train fables.txt --scratch --set hidden=8192 --set layers=8", exit_code=1)
    assert list_cache_files() == []
    for name in ("one", "two"):
        run_command(f"train fables.txt --steps 2 --out {name}.safetensors {TINY_PLAN_FLAGS}")
    ((name, _, models),) = [row.values() for row in run_json_command("cache")]
    assert (name, len(models)) == ("fables", 2)
    (working_directory / "one.safetensors").unlink()
    assert "two.safetensors" in run_command("cache").stdout
    run_command("cache clear fables", input="y\n")
    assert list_cache_files() == []
    run_command("resume two.safetensors fables.txt --time 0.1s")
    assert len(list_cache_files()) == 1
    moved = (working_directory / "two.safetensors").rename(working_directory / "moved.safetensors")
    run_command("generate mistyped.safetensors", exit_code=1)
    run_command("generate moved.safetensors --length 1")
    assert len(list_cache_files()) == 1
    moved.unlink()
    run_command("models")
    assert list_cache_files() == []


def test_a_shared_copy_reads_its_text_as_the_original_did(working_directory):
    (working_directory / "notes.txt").write_text(make_prose().replace(". ", ".\n"))
    run_command(f"train notes.txt --lines --steps 2 --out own.safetensors {TINY_PLAN_FLAGS}")
    run_command("export own.safetensors gift.safetensors")
    assert run_json_command("score gift.safetensors notes.txt") == run_json_command(
        "score own.safetensors notes.txt"
    )
    # As the first release wrote it, with no layout.
    gift = load_model(working_directory / "gift.safetensors")
    save_model(
        replace(gift, card=replace(gift.card, reading=CorpusOptions())),
        working_directory / "old.safetensors",
    )
    for name in ("gift", "old"):
        assert run_json_command(f"resume {name}.safetensors notes.txt --time 0.1s")[-1]["steps"] > 2


def test_corpus_prints_the_text():
    assert run_command("corpus fables.txt --text").stdout == make_prose()
    assert (
        run_command("corpus - --text --raw", input=make_prose() + "\x1b[31m").stdout == make_prose()
    )


def test_corpus_prints_a_report():
    assert run_json_command("corpus speeches")[0]["documents"] == 28
    assert "Vocabulary" in run_command("corpus fables.txt").stdout


def test_a_list_model_prints_items_and_says_when_it_runs_out(working_directory):
    names = make_fixed_snapshot({"a": 0.3, "b": 0.3, "\n": 0.4}, "list")
    save_model(make_model(names), working_directory / "names.safetensors")
    assert len(set(run_command("generate names.safetensors --count 7").stdout.split())) == 7
    result = run_command("generate names.safetensors --prompt ab --temperature 0")
    assert result.stdout == "ab\n"
    assert "only 1 of 10" in result.stderr
    for option in ("--length 0", "--finish-sentence"):
        assert (
            option.split()[0]
            in run_command(f"generate names.safetensors {option}", exit_code=1).stderr
        )


def test_multiline_items_meet_constraints_and_are_separated(working_directory):
    poems = make_fixed_snapshot({"a": 0.5, "b": 0.2, "\n": 0.2, END_MARK: 0.1}, "items")
    save_model(make_model(poems), working_directory / "poems.safetensors")
    line = "generate poems.safetensors --seed 1 --count 45 --ends-with ab --min-length 20"
    texts = [row["text"] for row in run_json_command(line)]
    assert len(texts) == 45
    assert all(text.endswith("ab") and len(text) >= 20 for text in texts)
    assert run_command(line).stdout == "\n* * *\n".join(texts) + "\n"


def test_a_seed_text_comes_from_a_file_and_a_text_stops_where_asked(working_directory):
    (working_directory / "seed.txt").write_bytes("The fox\r\nsold\r\n".encode("utf-16"))
    full_output = run_command("generate m.safetensors --seed 1 --prompt 'The fox\nsold'").stdout
    assert (
        run_command("generate m.safetensors --seed 1 --prompt-file seed.txt").stdout == full_output
    )
    stopped = run_command(
        "generate m.safetensors --seed 1 --prompt-file - --stop .", input="The fox\nsold"
    )
    assert stopped.stdout == full_output[: full_output.index(".")] + "\n"


def test_a_chosen_speaker_answers(working_directory):
    chat = make_fixed_snapshot(dict.fromkeys("Ab: \n", 0.2), "conversation")
    save_model(
        make_model(replace(chat, speakers=("Ab", "bb"))), working_directory / "chat.safetensors"
    )
    output = run_command("generate chat.safetensors --prompt 'bb: A' --speaker ab").stdout
    assert output.startswith("bb: A\nAb:")
    assert "Ab, bb" in run_command("generate chat.safetensors --speaker Zed", exit_code=1).stderr


def test_unknown_characters_are_shown_as_typed_and_named():
    result = run_command(
        "generate m.safetensors --prompt '[/bold]Ж' --length 0 --voice one=2 --voice two"
    )
    assert result.stdout == "[/bold]Ж\n"
    assert "'Ж'" in result.stderr


def test_export_and_import(working_directory):
    run_command("export m.safetensors gift.safetensors --half")
    assert load_model(working_directory / "gift.safetensors").snapshot.voices == ("one", "two")
    assert run_command("models import gift.safetensors").stdout == "gift\n"


def test_doctor_reports_the_backend_and_directories(home):
    (diagnostics,) = run_json_command("doctor")
    assert diagnostics["backend"].startswith("tensorflow")
    assert diagnostics["library"] == str(home / "models")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train missing.txt", "missing.txt"),
        ("train empty.txt", "empty.txt"),
        ("train tiny.txt", "characters"),
        ("train fables.txt --time soon", "90s"),
        ("train fables.txt --time 5s --steps 5", "only one"),
        ("train fables.txt --split 90/5", "three"),
        ("train fables.txt --split 90/5/50", "100"),
        ("train fables.txt --set hiden=3", "Did you mean hidden"),
        ("train fables.txt --set rate=fast", "rate cannot be fast"),
        ("train fables.txt --preset modern", "classic-char"),
        ("train fables.txt --out m.safetensors", "--force"),
        ("train fables.txt --out nowhere/m.safetensors", "nowhere"),
        ("train fables.txt --from m.safetensors --level word", "--level cannot be word"),
        ("train fables.txt --from m.safetensors --out m.safetensors --force", "another file"),
        ("resume m.safetensors", "Give its sources"),
        ("resume starter", "--from starter"),
        (f"generate m.safetensors --length {10**20}", "not in the range"),
        ("generate nothing", "textgen-tui models"),
        ("generate fables.txt", "not a model file"),
        ("generate m.safetensors --temperature -1", "0 or more"),
        ("generate m.safetensors --voice three", "one, two"),
        ("export m.safetensors m.safetensors", "--force"),
        ("export m.safetensors m.csv --half", "--half"),
        ("generate m.safetensors --repeats", "--repeats"),
        ("train fables.txt --force", "--force"),
        ("train fables.txt --scratch --set min_count=3", "min_count applies only"),
        ("cache clear diary", "diary"),
        ("generate m.safetensors --min-length 0", "--min-length"),
        ("generate m.safetensors --speaker Ann", "--speaker"),
        ("generate m.safetensors --prompt a --prompt-file tiny.txt", "--prompt does not"),
        ("trian fables.txt", "Did you mean train"),
        ("", "needs a terminal"),
    ],
)
def test_invalid_arguments_report_their_cause(line, message):
    result = CliRunner().invoke(cli, shlex.split(line), catch_exceptions=False)
    assert result.exit_code != 0
    assert message in result.stderr
    assert result.stdout == ""


def test_a_run_needs_no_held_out_text():
    final_event = train_fables("--steps 5 --split 100/0/0")
    assert (final_event["status"], final_event["valid_loss"]) == ("finished", None)


def test_a_prompt_that_is_not_unicode_is_saved():
    assert train_fables("--steps 2 --prompt a\udcff")["path"]


def test_resume_takes_corpus_options_only_with_sources():
    assert "need a SOURCE" in run_command("resume m.safetensors --split 90/5/5", exit_code=2).stderr


def test_score_names_a_skipped_file(working_directory):
    (working_directory / "notes").mkdir()
    (working_directory / "notes" / "a.txt").write_text(make_prose())
    (working_directory / "notes" / "b.doc").touch()
    assert "Skipped b.doc" in run_command("score m.safetensors notes").stderr


def test_score_warns_of_a_split_that_is_not_the_models():
    stderr = run_command("score m.safetensors fables.txt --part test").stderr
    assert "may have read this test part" in stderr
