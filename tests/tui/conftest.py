import errno
import os
from itertools import count

import pytest

from tests.factories import make_prose
from tests.tui.factories import save_library_model
from tui.last_state import update_last_state


@pytest.fixture(autouse=True)
def system_clipboard(monkeypatch):
    """Replace the system clipboard with a list."""
    copied = []
    monkeypatch.setattr("pyperclip.copy", copied.append)
    return copied


@pytest.fixture
def fables(tmp_path, monkeypatch):
    """Write a small text to the app's working directory."""
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "fables.txt"
    path.write_text(make_prose())
    return path


@pytest.fixture
def no_starter(tmp_path, monkeypatch):
    """Hide the starters, so that retraining them cannot change a test's result."""
    path = tmp_path / "assets" / "starter.safetensors"
    monkeypatch.setattr("engine.store.library.STARTER_PATH", path)
    return path


@pytest.fixture
def model(fables, no_starter, monkeypatch):
    """Make the app open a tiny model and `fables`, with the random seeds 1, 2, 3 and so on."""
    monkeypatch.setattr("tui.generator.state._generate_seed", count(1).__next__)
    path = save_library_model(voices=("miller", "sailor"))
    update_last_state(model=str(path), sources=(str(fables),))
    return path


@pytest.fixture
def full_disk(monkeypatch):
    """Make every write of a draft fail with ENOSPC."""

    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr("engine.store.drafts.write_atomically", raise_disk_full)
        yield patched
