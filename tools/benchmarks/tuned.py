"""The product's training step by itself, on random tokens, and how to time any step."""

import time
from collections.abc import Callable
from itertools import count

import numpy as np

from engine.tokens import IntArray, Sequences
from engine.training import Plan, load_backend
from engine.training.data.batches import Batches
from engine.training.steps.initialization import initialize_weights


def sample_zipf_tokens(vocabulary: int, size: int | tuple[int, ...]) -> IntArray:
    weights = 1 / np.arange(1, vocabulary + 1)
    return np.random.default_rng(0).choice(vocabulary, size, p=weights / weights.sum())


def build_tuned_step(plan: Plan, vocabulary: int) -> Callable[[], object]:
    load_backend()
    from engine.training.steps.xla.step import TunedStep

    ids = sample_zipf_tokens(vocabulary, 1_000_000)
    first, last, voice = np.array([[0], [len(ids) - 1], [0]])
    text = Sequences(ids, first, last, voice, len(ids))
    architecture = plan.network.to_architecture(vocabulary)
    step, numbers = TunedStep(architecture, plan.step_config), count()
    step.start(
        Batches(text, architecture, plan, 0), 0, initialize_weights(architecture, text, 0, 0)
    )
    return lambda: step.train(next(numbers), 1e-3)


def measure_seconds(step: Callable[[], object], duration: float = 0.2) -> float:
    """Return the mean of a short burst. Contenders alternate, so that noise affects all alike."""
    step()
    started, step_count = time.perf_counter(), 0
    while (seconds := time.perf_counter() - started) < duration:
        step()
        step_count += 1
    return seconds / step_count
