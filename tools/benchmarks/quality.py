"""Time to a loss, and loss in a time, against the peers. All times are for the whole process."""

from math import exp
from pathlib import Path
from typing import Any

from tools.benchmarks.processes import ProcessResult, format_ratios, run_module, run_product

BUDGETS = [1.5, 2, 2.5, 3, 4, 6, 9, 14, 20, 30]


def run_peer(*arguments: object) -> tuple[float, float]:
    process = run_module("tools.benchmarks.peers", *arguments)
    return process.result["loss"], process.seconds - process.result["evaluating"]


def train_from_scratch(arguments: list[object], seconds: float, **options: Any) -> ProcessResult:
    fixed = "--raw", "--scratch", "--json", "--seed", 1
    return run_product("train", *arguments, *fixed, "--time", f"{seconds:.1f}s", **options)


def train_within(arguments: list[object], seconds: float) -> ProcessResult:
    """Train so that the whole process takes about `seconds`. A short run gives the overhead."""
    overhead = train_from_scratch(arguments, 2).seconds - 2
    return train_from_scratch(arguments, seconds - 1.5 * overhead)


def benchmark_characters(data: Path, rounds: int) -> None:
    arguments = [data / "tinyshakespeare.txt", "--split", "90/10/0"]
    loss, seconds = run_peer("char", arguments[0])
    print(f"Char peer: loss {loss:.3f} after 10 epochs, {seconds:.1f} s")
    ratios = []
    for _ in range(rounds):
        runs = (train_from_scratch(arguments, budget) for budget in BUDGETS)
        process = next(process for process in runs if process.result["valid_loss"] <= loss)
        ratios.append(seconds / process.seconds)
        print(f"  reached by --time {process.result['seconds']:.1f}s, in {process.seconds:.1f} s")
    print(f"  sooner than the peer: {format_ratios(ratios)}")
    process = train_within(arguments, seconds)
    loss = process.result["valid_loss"]
    print(f"  in {process.seconds:.1f} s: loss {loss:.3f}, {process.megabytes:.0f} MB")


def benchmark_words(data: Path, rounds: int) -> None:
    directory = data / "ptb"
    loss, seconds = run_peer("word", directory)
    print(f"Word peer: perplexity {exp(loss):.1f} after 1 epoch, {seconds:.1f} s")
    arguments = [directory / "train.txt", "--valid", directory / "valid.txt", "--level", "word"]
    for process in (train_from_scratch(arguments, 2), train_within(arguments, seconds)):
        perplexity = process.result["valid_perplexity"]
        memory = f"{process.megabytes:.0f} MB"
        print(f"  in {process.seconds:.1f} s: perplexity {perplexity:.1f}, {memory}")
