"""Running the product and its peers as processes of their own, and formatting ratios."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from engine.training.planning.machine import has_bfloat16

RELEASE = "ad4e7c9"
PRECISIONS = ("float32", "bfloat16") if has_bfloat16() else ("float32",)


@dataclass(frozen=True)
class ProcessResult:
    lines: list[str]
    times: list[float]  # when each line came, in seconds since the start
    seconds: float
    megabytes: float  # at the peak

    @property
    def result(self) -> Any:
        return json.loads(self.lines[-1])


def run_module(
    module: str,
    *arguments: object,
    home: Path | None = None,
    checkout: str | None = None,
    variables: Mapping[str, str] | None = None,
) -> ProcessResult:
    with tempfile.TemporaryDirectory() as temporary_home:
        command = [sys.executable, "-m", module, *map(str, arguments)]
        environment = os.environ | {
            "TEXTGEN_HOME": str(home or temporary_home),
            "TF_CPP_MIN_LOG_LEVEL": "3",
        }
        environment.update(variables or {})
        lines, times, started = [], [], time.perf_counter()
        with (
            tempfile.TemporaryFile("w+") as errors,
            subprocess.Popen(
                command,
                cwd=checkout,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            ) as process,
        ):
            for line in process.stdout or ():
                lines.append(line)
                times.append(time.perf_counter() - started)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            errors.seek(0)
            assert status == 0, errors.read()
    return ProcessResult(
        lines, times, seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def run_product(*arguments: object, **options: Any) -> ProcessResult:
    return run_module("tui", *arguments, **options)


@contextmanager
def check_out_release(commit: str = RELEASE) -> Iterator[str]:
    """Yield a checkout of `commit`, which runs on the same libraries."""
    with tempfile.TemporaryDirectory() as directory:
        files = subprocess.run(["git", "archive", commit], capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", directory], input=files, check=True)
        yield directory


def format_ratios(ratios: Sequence[float]) -> str:
    return f"{median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
