import pytest

from engine.store import save_model
from tests.factories import make_model
from tests.tui.cli.test_commands import (
    run_command,
    run_json_command,
    working_directory,  # noqa: F401 - an autouse fixture
)
from tests.verse_factories import make_verse_snapshot


@pytest.fixture(autouse=True)
def verse_model(working_directory):  # noqa: F811
    save_model(make_model(make_verse_snapshot()), working_directory / "verse.safetensors")


def test_lines_are_printed_once_as_they_are_written_and_the_form_is_named():
    command = (
        "generate verse.safetensors --seed 1 --count 2 --title Rain --rhyme '-A A' --syllables 4"
    )
    result, pieces = run_command(command), [row["text"] for row in run_json_command(command)]
    assert result.stdout == "\n* * *\n".join(pieces) + "\n"
    assert [piece.split("\n")[:2] for piece in pieces] == [["Rain", ""]] * 2
    assert "Form: no loops · rhyme -A A · 4 syllables" in result.stderr


def test_plain_and_exclude_reach_the_request():
    result = run_command("generate verse.safetensors --seed 1 --plain --exclude o --exclude y")
    assert "Form:" not in result.stderr
    assert result.stdout.count("* * *") == 9
    assert not {"o", "y"} & set(result.stdout.lower())


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        ("m.safetensors --rhyme AA", "--rhyme"),
        ("m.safetensors --exclude e", "--exclude"),
        ("verse.safetensors --syllables many", "--syllables"),
        ("verse.safetensors --rhyme 1212", "--rhyme"),
    ],
)
def test_an_option_that_does_not_apply_is_refused_by_name(arguments, flag):
    assert flag in run_command(f"generate {arguments}", exit_code=1).stderr
