"""Tiny Shakespeare's loss in a time: beside the last release, without AVX-512, and under load."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from engine.training.planning.machine import has_bfloat16
from tools.benchmarks.processes import check_out_release
from tools.benchmarks.quality import train_from_scratch

LAPTOP = {"XLA_FLAGS": "--xla_cpu_max_isa=AVX2", "OPENBLAS_CORETYPE": "Haswell"}


def benchmark_budgets(data: Path, rounds: int) -> None:
    def measure_loss(seconds: float, *flags: str, **options: Any) -> str:
        arguments = [data / "tinyshakespeare.txt", "--split", "90/10/0", *flags]
        loss = train_from_scratch(arguments, seconds, **options).result["valid_loss"]
        return f"{loss:.3f} in {seconds:g} s"

    print("Tiny Shakespeare, and the last release with 1.5 times as long")
    with check_out_release() as release:
        for seconds in (10, 30, 60):
            current, released = measure_loss(seconds), measure_loss(1.5 * seconds, checkout=release)
            print(f"  {current}; the release: {released}")
        for seconds in (10, 30) if has_bfloat16() else ():  # or this is such a laptop already
            current, released = (
                measure_loss(time, "--set=bfloat16=false", checkout=checkout, variables=LAPTOP)
                for time, checkout in ((seconds, None), (1.5 * seconds, release))
            )
            print(f"  with AVX2 and float32: {current}; the release: {released}")
    with ExitStack() as programs:
        for _ in range(2):
            programs.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        busy = measure_loss(60)
    print(f"  beside two busy programs: {busy}; idle: {measure_loss(24)}")
