"""Counting CPU cores, and limiting the BLAS thread pool."""

import os
from contextlib import AbstractContextManager
from functools import cache

import psutil
from threadpoolctl import ThreadpoolController


@cache
def count_cpu_cores() -> int:
    """Return the number of physical cores that this process may use."""
    usable_count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    )
    return min(usable_count or 1, psutil.cpu_count(logical=False) or usable_count or 1)


@cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[object]:
    """Return a context manager that limits BLAS to one thread.

    Idle BLAS threads busy-wait, which starves the caller's worker threads.
    """
    limit: AbstractContextManager[object] = _get_controller().limit(limits=1, user_api="blas")
    return limit
