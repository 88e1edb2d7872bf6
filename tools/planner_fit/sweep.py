"""Train random perturbations of the planner's plans, and append their losses to sweep.csv.

A trial takes the steps that would fit its time on the reference machine. So its loss does not
depend on what else is running, and a slower machine is equivalent to a shorter time.
"""

import argparse
import csv
import os
import tempfile
from dataclasses import replace
from functools import cache
from multiprocessing import Pool, Queue
from pathlib import Path
from random import Random
from typing import NamedTuple

from engine.corpus import CorpusOptions, load_corpus
from engine.store.locks import PathLock
from engine.tokens import Level
from engine.training import Plan, Run, Settings
from engine.training.data.dataset import Dataset
from engine.training.jobs import NewJob, create_job
from engine.training.planning.machine import REFERENCE_MACHINE
from engine.training.planning.planner import PlanningProblem, plan_from_scratch

SWEEP_FILE = Path(__file__).with_name("sweep.csv")
# A trial multiplies or divides each value by its factor, or leaves it. The planner fits the rest of
# the plan to the perturbed sizes, and the rates are perturbed after that.
_SIZE_FACTORS = {
    "hidden": 1.5,
    "embedding": 1.6,
    "batch": 1.8,
    "window": 1.5,
    "ngram_buckets": 2.5,
    "negatives": 2,
    "pointer": 2.5,
}
_RATE_FACTORS = {
    "rate": 1.6,
    "weight_decay": 2.5,
    "dropout": 1.8,
    "input_dropout": 1.8,
    "weight_dropout": 1.8,
    "ngram_dropout": 1.5,
}
MAX_FACTORS = _SIZE_FACTORS | _RATE_FACTORS
_MAX_RATE = 0.8
_MAX_VALIDATION_CHARACTERS = 150_000


class TrialSpec(NamedTuple):
    source: str
    level: Level
    seconds: float
    round_number: int


@cache
def load_dataset(source: str, level: Level) -> Dataset:
    percent = min(
        15, 100 * _MAX_VALIDATION_CHARACTERS / load_corpus([source]).count_characters("train")
    )
    corpus = load_corpus([source], CorpusOptions(split=(100 - percent, percent, 0)))
    return create_job(corpus, Settings(level=level), None).data


def perturb_sizes(plan: Plan, factors: dict[str, float]) -> dict[str, int]:
    values = plan.to_flat()
    units = dict.fromkeys(_SIZE_FACTORS, 16) | {"window": 2}
    return {name: unit * round(values[name] * factors[name] / unit) for name, unit in units.items()}


def perturb_rates(plan: Plan, factors: dict[str, float]) -> dict[str, float]:
    values = plan.to_flat()
    rates = {name: min(values[name] * factors[name], _MAX_RATE) for name in _RATE_FACTORS}
    return {name: float(f"{rate:.3g}") for name, rate in rates.items()}


def run_trial(spec: TrialSpec) -> dict[str, object]:
    """Train one perturbed plan, and return its row of sweep.csv."""
    data, text_name = load_dataset(spec.source, spec.level), Path(spec.source).name
    rng = Random(f"{text_name} {spec.level} {spec.seconds} {spec.round_number}")
    factors = {name: factor ** rng.choice([-1, 0, 1]) for name, factor in MAX_FACTORS.items()}
    problem = PlanningProblem(data, Settings(seconds=spec.seconds), REFERENCE_MACHINE, {})
    problem = replace(problem, overrides=perturb_sizes(plan_from_scratch(problem), factors))
    plan = plan_from_scratch(problem)
    plan = plan.replace_values(**perturb_rates(plan, factors), evaluations=4, sample_tokens=2500)
    values = plan.to_flat()
    settings = Settings(steps=int(problem.estimate_steps(plan)), seed=1, values=values)
    with tempfile.TemporaryDirectory() as directory:
        lock = PathLock(Path(directory) / "model.safetensors")
        card = Run(lambda: NewJob(data, settings), lock, "cpu", lambda *_: "").finish().model.card
    assert card.valid
    row: dict[str, object] = {
        "text": text_name,
        "level": spec.level,
        "vocabulary": data.vocabulary_size,
        "tokens": data.train.token_count,
        "seconds": spec.seconds,
        "seen": card.tokens_seen,
        "loss": round(card.valid.loss, 4),
        "layers": plan.network.layer_count,
    }
    for name, factor in factors.items():
        row |= {name: values[name], f"{name} factor": round(factor, 3)}
    return row


def _bind_to_core(free_cores: Queue[int]) -> None:
    os.sched_setaffinity(0, {free_cores.get()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="+", metavar="SOURCE,LEVEL,SECONDS")
    parser.add_argument("--rounds", type=int, nargs=2, default=(0, 10), metavar=("FIRST", "END"))
    arguments = parser.parse_args()
    specs = [
        TrialSpec(source, level, float(seconds), round_number)
        for round_number in range(*arguments.rounds)
        for source, level, seconds in (cell.rsplit(",", 2) for cell in arguments.cells)
    ]
    free_cores: Queue[int] = Queue()
    for core in os.sched_getaffinity(0):
        free_cores.put(core)
    with (
        Pool(None, _bind_to_core, [free_cores]) as pool,
        SWEEP_FILE.open("a", 1, newline="") as file,
    ):
        for row in pool.imap_unordered(run_trial, specs):
            writer = csv.DictWriter(file, row, lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)


if __name__ == "__main__":
    main()
