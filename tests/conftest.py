"""Fixtures for every test.

Only a test that is marked `slow` gets the shipped starters, and has its runs compiled by XLA.
"""

import socket
from typing import override

import pytest
from hypothesis import settings

from engine.store import STARTER_PATH, save_model
from engine.tokens import SubwordTokenizer
from engine.training import load_backend, steps
from tests.factories import make_model, make_prose, make_random_snapshot

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Isolate each test from the user's library, settings and cache."""
    directory = tmp_path / "home"
    monkeypatch.setenv("TEXTGEN_HOME", str(directory))
    return directory


@pytest.fixture(autouse=True)
def no_mirror(monkeypatch):
    """Direct downloads to a loopback port that this test binds and does not listen on."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "TEXTGEN_GUTENBERG_MIRROR", f"http://127.0.0.1:{bound_socket.getsockname()[1]}"
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield


def is_slow(item):
    return item.get_closest_marker("slow") is not None


@pytest.fixture(scope="session")
def tiny_starter_path(tmp_path_factory):
    """Write an untrained model, which no run selects as its base."""
    path = tmp_path_factory.mktemp("starters") / STARTER_PATH.name
    snapshot = make_random_snapshot(SubwordTokenizer.learn([make_prose()], 20))
    save_model(make_model(snapshot), path)
    return path


@pytest.fixture(autouse=True)
def tiny_starter(request, tiny_starter_path, monkeypatch):
    """Replace the shipped starters, which take seconds to load and to score a corpus with."""
    if not is_slow(request.node):
        monkeypatch.setattr("engine.store.library.STARTER_PATH", tiny_starter_path)


class UnboundedCache(dict):
    @override
    def clear(self):
        pass


_UNCOMPILED_STEPS = UnboundedCache()  # the engine retains only the last step


def disable_xla(monkeypatch):
    """Make `TunedStep` trace an ordinary TensorFlow graph, for the whole batch."""
    load_backend()
    from engine.training.steps.xla import lstm, ops, step

    monkeypatch.setattr(step, "_jit_compile", lambda function: function)
    monkeypatch.setattr(step, "count_shards", lambda *_: 1)  # each shard would be traced separately
    # Only XLA has kernels for a bfloat16 matmul with a float32 result, and for the barrier.
    monkeypatch.setattr(step, "has_bfloat16", lambda: False)
    for module in (lstm, ops):
        monkeypatch.setattr(module, "optimization_barrier", lambda *tensors: tensors)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Run the training steps of a quick test without XLA, which takes 10 seconds for each plan.

    A hook, unlike a fixture, also covers the test's module-scoped fixtures. A step that a test
    constructs itself is still compiled.
    """
    create_step = steps._create_step

    def create_uncompiled_step(*arguments):
        disable_xla(monkeypatch)
        return create_step(*arguments)

    with pytest.MonkeyPatch.context() as monkeypatch:
        if not is_slow(item):
            monkeypatch.setattr(steps, "_create_step", create_uncompiled_step)
            monkeypatch.setattr(steps, "_idle_steps", _UNCOMPILED_STEPS)
        return (yield)
