"""The machine's cores, speed and instruction set, measured without TensorFlow."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from engine.model.threads import count_cpu_cores, limit_blas_threads

MIN_SHARD_ROWS = 8  # with fewer rows, a matmul is too thin to be fast
_MAX_SHARDS = 8
_REFERENCE_FLOPS = 110e9  # the result of `_measure_flops` on the reference machine
_BENCHMARK_SECONDS = 0.06  # several of the scheduler's time slices
_IDLE_UTILIZATION = 0.85  # the CPU utilization that the benchmark reaches on an idle machine


@dataclass(frozen=True)
class Machine:
    """The defaults describe the reference machine, on which the planner's costs were measured."""

    gpu: bool = False
    cores: int = 2
    speed: float = 1.0  # this process's throughput on one core, relative to the reference machine
    bfloat16: bool = True


REFERENCE_MACHINE = Machine()


def measure_machine(gpu: bool = False) -> Machine:
    thread_count = min(count_cpu_cores(), _MAX_SHARDS)
    speed = _measure_flops(thread_count) / _REFERENCE_FLOPS
    return Machine(gpu, thread_count, speed, has_bfloat16())


def count_shards(batch_size: int, core_count: int) -> int:
    """Return the number of equal parts to split a batch into, at most one for each core."""
    max_count = max(1, min(core_count, _MAX_SHARDS, batch_size // MIN_SHARD_ROWS))
    return max(count for count in range(1, max_count + 1) if batch_size % count == 0)


@cache
def has_bfloat16() -> bool:
    """Return whether the processor has bfloat16 instructions. Emulation is slower than float32."""
    with suppress(OSError):
        return not {"avx512_bf16", "amx_bf16"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())
    return False


def _measure_flops(thread_count: int) -> float:
    """Measure the FLOPS of one core, less the fraction of its time that other programs take."""
    left, right = np.ones((64, 256), np.float32), np.ones((256, 1024), np.float32)

    def measure_median_seconds(_: int) -> float:
        times = [time.perf_counter()]
        while len(times) < 3 or times[-1] - start_time < _BENCHMARK_SECONDS:
            left @ right
            times.append(time.perf_counter())
        return float(np.median(np.diff(times)))

    with limit_blas_threads(), ThreadPoolExecutor(thread_count) as pool:
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        matmul_seconds = max(pool.map(measure_median_seconds, range(thread_count)))
        cpu_seconds = time.process_time() - start_cpu_time
        utilization = cpu_seconds / (time.perf_counter() - start_time) / thread_count
    flops = 2 * left.size * right.shape[1] / matmul_seconds
    return flops * min(1, utilization / _IDLE_UTILIZATION)
