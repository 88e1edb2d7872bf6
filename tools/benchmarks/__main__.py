"""The product beside its peers, in turn. docs/performance.md says what the data folder holds."""

import argparse
from pathlib import Path

from tools.benchmarks.budgets import benchmark_budgets
from tools.benchmarks.commands import benchmark_commands
from tools.benchmarks.generating import benchmark_generating
from tools.benchmarks.items import benchmark_items
from tools.benchmarks.processes import run_module
from tools.benchmarks.quality import benchmark_characters, benchmark_words
from tools.benchmarks.scale import benchmark_scale
from tools.benchmarks.steps import benchmark_steps


def benchmark_app(data: Path, rounds: int) -> None:
    for module in ("app", "editor"):
        print(*run_module(f"tools.benchmarks.{module}").lines, sep="", end="")


PARTS = {
    part.__name__.removeprefix("benchmark_"): part
    for part in (
        benchmark_characters,
        benchmark_words,
        benchmark_budgets,
        benchmark_steps,
        benchmark_generating,
        benchmark_items,
        benchmark_scale,
        benchmark_commands,
        benchmark_app,
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()
for name in arguments.only:
    PARTS[name](arguments.data.resolve(), arguments.rounds)
