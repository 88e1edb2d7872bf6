"""The command as a process: what it imports, and how it takes signals and closed pipes."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from engine.store import read_card, save_model
from tests.factories import make_model, make_prose, make_random_snapshot

PROGRAM = [sys.executable, "-m", "tui"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def model(tmp_path):
    save_model(make_model(make_random_snapshot()), tmp_path / "m.safetensors")
    return str(tmp_path / "m.safetensors")


def get_imported_modules(*arguments):
    result = subprocess.run([sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], **PIPES)
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize("command", [[], ["generate"]])
def test_help_imports_neither_numpy_nor_textual(command):
    assert {"click", "numpy", "textual"} & get_imported_modules(*command, "--help") == {"click"}


def test_only_training_imports_tensorflow(model, tmp_path):
    report = [
        "compare",
        model,
        shutil.copy(model, tmp_path / "copy.safetensors"),
        "--out",
        f"{model}.html",
    ]
    for arguments in (
        ["generate", model],
        ["train", "missing.txt"],
        ["score", model, "speeches:washington"],
        report,
    ):
        assert {"numpy", "keras", "tensorflow", "textual"} & get_imported_modules(*arguments) == {
            "numpy"
        }


def test_a_pipe_that_closes_early_ends_generation_quietly(model):
    with subprocess.Popen(
        [*PROGRAM, "generate", model, "--length", "100000000"], **PIPES
    ) as process:
        assert len(process.stdout.read(100)) == 100
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "command", [["generate", "m.safetensors"], ["corpus", "speeches:washington", "--text"]]
)
def test_output_to_a_full_disk_is_an_error_in_one_line(command, model, tmp_path):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*PROGRAM, *command], cwd=tmp_path, **PIPES | {"stdout": full})
    assert result.stderr == f"Error: The output cannot be written: {os.strerror(errno.ENOSPC)}.\n"
    assert result.returncode == 1


def test_a_pipe_that_closes_on_windows_ends_generation_quietly(model):
    script = f"""
import errno, sys
from tui.cli import main
def raise_closed_pipe(*_):
    sys.platform = "win32"
    raise OSError(errno.EINVAL, "Invalid argument")
sys.modules["tui.cli.generate"].print_stdout = raise_closed_pipe
sys.argv[1:] = ["generate", {model!r}]
main()"""
    result = subprocess.run([sys.executable, "-c", script], **PIPES)
    assert (result.stderr, result.returncode) == ("", 0)


def test_completion_offers_the_commands():
    completion_environment = {
        "_TEXTGEN_TUI_COMPLETE": "bash_complete",
        "COMP_WORDS": "t gen",
        "COMP_CWORD": "1",
    }
    assert (
        subprocess.run(PROGRAM, env=os.environ | completion_environment, **PIPES).stdout
        == "plain,generate\n"
    )


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("prefix", "names"), [([], ["SIGINT"]), ([], ["SIGHUP"]), (["nohup"], ["SIGHUP", "SIGTERM"])]
)
@pytest.mark.slow
def test_a_signal_saves_the_run_unless_it_is_ignored(tmp_path, prefix, names):
    (tmp_path / "fables.txt").write_text(make_prose())
    out = tmp_path / "out.safetensors"
    options = "--steps 100000 --set hidden=8 --set evaluations=500 --set stop_early=false --json"
    command = [*prefix, *PROGRAM, "train", tmp_path / "fables.txt", "--out", out, *options.split()]

    def restore_default_handlers():  # a shell makes its background jobs ignore them
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(
        command, preexec_fn=restore_default_handlers, stdin=subprocess.DEVNULL, **PIPES
    ) as process:
        for name in names:
            assert all(process.stdout.readline() for _ in range(3))
            process.send_signal(getattr(signal, name))
        assert process.communicate()[1] == ""
    assert process.returncode == 128 + getattr(signal, names[-1])
    card = read_card(out)
    assert (card.status, card.steps > 0) == ("interrupted", True)
