"""After any fault during a run, the model is preserved and the user is notified."""

import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from engine.errors import UserError
from engine.runs import start_run
from engine.store import list_models, load_model, read_card
from engine.store.locks import PathLock
from engine.training import Evaluated, Notice, Progress
from engine.training.callbacks import MAX_ROLLBACKS
from engine.training.evaluation import SampleEvaluator
from tests.factories import make_corpus, make_prose_corpus, make_tiny_settings

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def get_notices(events):
    return [event.text for event in events if isinstance(event, Notice)]


def test_diverging_run_rolls_back_a_bounded_number_of_times():
    values = {"optimizer": "sgd", "rate": 1000, "clip": 1e9, "warmup": 0, "sum_window": True}
    events = list(
        start_run(make_prose_corpus(), make_tiny_settings(values | {"window": 64}, steps=200))
    )
    assert sum("a third of the rate" in text for text in get_notices(events)) == MAX_ROLLBACKS
    assert events[-1].model.card.status == "diverged"
    model = load_model(events[-1].path, checkpoint=True)
    assert model.card.best.valid_loss == min(point.valid_loss for point in model.history.points)
    assert model.card.valid.loss == pytest.approx(model.card.best.valid_loss, abs=0.05)


@pytest.mark.parametrize("keep_best", [True, False])
def test_keep_best_decides_the_weights_of_a_run_that_gets_worse(keep_best):
    corpus = make_corpus((0, "ab" * 500, "aaab" * 50, ""))
    values = {"keep_best": keep_best, "stop_early": False, "rate": 0.05}
    model = start_run(corpus, make_tiny_settings(values, steps=60)).finish().model
    assert (model.snapshot.step < 60) is keep_best
    assert (model.card.valid.loss <= model.history.points[0].valid_loss + 0.01) is keep_best


def test_diverging_run_recovers_at_a_lower_learning_rate():
    values = {"optimizer": "sgd", "rate": 40, "clip": 1e9, "warmup": 0}
    events = list(start_run(make_prose_corpus(), make_tiny_settings(values, steps=200)))
    assert get_notices(events)
    assert events[-1].model.card.status == "finished"
    assert events[-1].model.card.valid.loss < 2


@contextmanager
def limit_file_size():
    """Make writes beyond 1000 bytes fail, as on a full disk."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@requires_posix
def test_full_disk_leaves_the_previous_checkpoint_and_the_run_continues():
    run = start_run(make_prose_corpus(), make_tiny_settings(steps=300))
    events = iter(run)

    def advance_to(event_type):
        return next(event for event in events if isinstance(event, event_type))

    advance_to(Evaluated)
    advance_to(Evaluated)
    run.pause()
    previous_bytes = run.path.read_bytes()
    with limit_file_size():
        notice = advance_to(Notice)
    assert os.strerror(errno.EFBIG) in notice.text
    assert run.path.read_bytes() == previous_bytes
    assert [path.name for path in run.path.parent.iterdir()] == [run.path.name]
    run.resume()
    assert read_card(list(events)[-1].path).steps == 300


@requires_posix
@pytest.mark.parametrize("use_library", [True, False])
def test_full_disk_is_reported_once_with_the_path(tmp_path, use_library):
    output_path = None if use_library else tmp_path / "model.safetensors"
    run = start_run(make_prose_corpus(), make_tiny_settings(), output_path)
    expected_path = run.path
    with limit_file_size():
        events = list(run)
    [notice] = get_notices(events)
    assert notice.startswith(f"{expected_path} cannot be saved: {os.strerror(errno.EFBIG)}")
    assert events[-1].path is None


def test_unwritable_output_directory_falls_back_to_the_library(tmp_path):
    output_directory = tmp_path / "output"
    output_directory.mkdir()
    run = start_run(
        make_prose_corpus(), make_tiny_settings(), output_directory / "model.safetensors"
    )
    output_directory.rmdir()
    output_directory.touch()  # unlike permissions, this stops root too
    events = list(run)
    assert "cannot be saved" in get_notices(events)[0]
    assert [(entry.name, entry.card.status) for entry in list_models()] == [("model", "finished")]


@pytest.mark.parametrize(
    ("values", "setting"),
    [
        ({"batch": 16_384, "window": 4096, "hidden": 512}, "batch"),
        ({"hidden": 8192, "layers": 8}, "hidden"),
    ],
)
def test_memory_error_names_the_setting_to_lower(values, setting):
    with pytest.raises(UserError, match=f"not enough memory.*Lower {setting}"):
        start_run(make_prose_corpus(), make_tiny_settings(values)).finish()


@pytest.mark.parametrize("method_name", ["interrupt", "stop"])
def test_run_that_ends_early_is_saved_before_it_is_scored(method_name, monkeypatch):
    run = start_run(
        make_prose_corpus(), make_tiny_settings({"epochs": 1e5}, steps=None, seconds=3600)
    )
    events = iter(run)
    step = next(event.step for event in events if isinstance(event, Progress))
    assert not run.wait_until_saved(0)
    getattr(run, method_name)()
    measure_point, saved_flags = SampleEvaluator.measure_point, []

    def record_and_measure(*arguments):
        saved_flags.append(run.wait_until_saved(0) and read_card(run.path).steps == step)
        return measure_point(*arguments)

    monkeypatch.setattr(SampleEvaluator, "measure_point", record_and_measure)
    assert list(events)[-1].model.card.steps == step
    assert saved_flags == ([True] if method_name == "stop" else [])


SAVE_LOOP_SCRIPT = """
import sys
from pathlib import Path
from engine.store import save_model
from tests.factories import make_model, make_random_snapshot
model = make_model(make_random_snapshot(hidden=512))
while True:
    save_model(model, Path(sys.argv[1]))
    print(flush=True)
"""


@requires_posix
@pytest.mark.parametrize("attempt", range(int(os.environ.get("KILLS", "4"))))
def test_sigkill_during_a_save_leaves_a_loadable_model(tmp_path, attempt):
    path = tmp_path / "model.safetensors"
    command = [sys.executable, "-c", SAVE_LOOP_SCRIPT, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as saver:
        saver.stdout.readline()
        time.sleep(attempt * 0.0037 % 0.03)
        saver.send_signal(signal.SIGKILL)
    assert load_model(path).snapshot.architecture.hidden == 512
    PathLock(path).release()
    assert not list(tmp_path.glob(".*.part"))
