import os
import stat
from dataclasses import replace

import pytest

from engine.comparison import SavedRun
from engine.files import write_atomically
from engine.store import EvaluationPoint, History
from engine.store.corpus_cache import store_corpus
from tests.factories import make_model, make_prose_corpus, make_random_snapshot
from tui.reports.saving import EXPORT_FORMATS, export_runs

pytestmark = pytest.mark.skipif(os.name != "posix", reason="requires POSIX file modes")


@pytest.fixture(autouse=True)
def group_readable_umask():
    previous_umask = os.umask(0o027)
    yield
    os.umask(previous_umask)


def get_modes(directory):
    return {stat.S_IMODE(path.stat().st_mode) for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("suffix", EXPORT_FORMATS)
def test_an_export_gets_the_mode_of_the_umask(tmp_path, suffix):
    model = make_model(make_random_snapshot())
    history = History((EvaluationPoint(1, 1, 0.1, 3, 3), EvaluationPoint(2, 2, 0.2, 2, 2)))
    run = SavedRun.from_model("fables", replace(model, history=history))
    (output_directory := tmp_path / "output").mkdir()
    export_runs([run], output_directory / f"fables{suffix}")
    assert get_modes(output_directory) == {0o640}


def test_a_replaced_export_keeps_its_mode(tmp_path):
    (path := tmp_path / "history.csv").touch(mode=0o600)
    export_runs(
        [SavedRun.from_model("fables", make_model(make_random_snapshot()))], path, replace_file=True
    )
    assert (get_modes(tmp_path), path.read_text()[:4]) == ({0o600}, "step")


def test_cached_corpora_and_state_stay_private(home, tmp_path):
    store_corpus(make_prose_corpus(), tmp_path / "fables.safetensors")
    write_atomically(home / "state" / "draft-1.txt", b"Dear diary")
    assert get_modes(home) == {0o600}
