"""Fit the costs in engine/training/planning/costs.py: python -m tools.planner_fit.step_costs"""

from random import Random
from statistics import median

import numpy as np
from numpy.typing import NDArray

from engine.training import Plan
from engine.training.planning.costs import count_step_work
from engine.training.planning.machine import measure_machine
from tools.benchmarks.tuned import build_tuned_step, measure_seconds

type Array = NDArray[np.float64]

# Each plan is timed relative to this one, whose step time on the reference machine is known.
REFERENCE_PLAN = Plan().replace_values(hidden=256, embedding=64, batch=64, window=32)
REFERENCE_STEP_SECONDS = 0.01
PLAN_COUNT = 30
CHARACTER_VOCABULARY_SIZE = 80
WORD_VOCABULARY_SIZE = 10_000


def sample_plan(rng: Random) -> tuple[Plan, int]:
    """Return a random plan, for characters or for words, and its vocabulary size."""
    hidden_size = rng.choice([64, 96, 128, 192, 256, 384, 512])
    plan = Plan().replace_values(
        hidden=hidden_size,
        layers=rng.choice([1, 1, 1, 2]),
        batch=rng.choice([32, 64, 96, 128]),
        window=rng.choice([12, 16, 24, 32]),
        average=True,
        dropout=0.1,
    )
    if rng.random() < 0.6:
        plan = plan.replace_values(
            ngram_buckets=rng.choice([0, 8192, 32768]),
            ngram_length=rng.choice([4, 5]),
            embedding=rng.choice([32, 64, 96]),
        )
        return plan, CHARACTER_VOCABULARY_SIZE
    plan = plan.replace_values(
        tied=True,
        negatives=rng.choice([256, 512, 1024]),
        pointer=rng.choice([0, 128, 512]),
        embedding=hidden_size // rng.choice([1, 2]),
    )
    return plan, WORD_VOCABULARY_SIZE


def fit_non_negative_least_squares(design: Array, targets: Array) -> Array:
    """Drop the column with the most negative coefficient until none is negative."""
    is_used = np.ones(design.shape[1], bool)
    while (coefficients := np.linalg.lstsq(design * is_used, targets)[0]).min() < -1e-12:
        is_used[coefficients.argmin()] = False
    return coefficients.astype(np.float64)


def main() -> None:
    rng, reference_step = Random(0), build_tuned_step(REFERENCE_PLAN, CHARACTER_VOCABULARY_SIZE)
    rows = []  # each plan's work, divided by its nanoseconds, so that the fit's error is relative
    for _ in range(PLAN_COUNT):
        plan, vocabulary_size = sample_plan(rng)
        step = build_tuned_step(plan, vocabulary_size)
        work = count_step_work(plan, vocabulary_size, measure_machine())
        time_ratio = median(
            measure_seconds(step, 0.1) / measure_seconds(reference_step, 0.1) for _ in range(5)
        )
        rows.append(np.array([*work.values()]) / (1e9 * time_ratio * REFERENCE_STEP_SECONDS))
    design = np.array(rows)
    scale = design.max(axis=0)
    costs = fit_non_negative_least_squares(design / scale, np.ones(PLAN_COUNT)) / scale
    print({name: float(f"{cost:.2g}") for name, cost in zip(work, costs, strict=True)})
    print(f"The standard deviation of the fit's relative error is {np.std(design @ costs):.0%}.")


if __name__ == "__main__":
    main()
