"""Locks that keep two runs, in any processes, from writing the same model file."""

import glob
import hashlib
import os
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from engine.errors import UserError
from engine.files import get_state_directory


class PathLockedError(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path.stem} is being trained right now. Stop that run first.")


def hash_path(path: Path) -> str:
    """Return a hash of the resolved `path`, for use as a file name."""
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:24]


class PathLock:
    """An exclusive lock on writing `path`, held until `release` or the end of the process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(get_state_directory() / "locks" / hash_path(path), thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise PathLockedError(path) from None
        except OSError:
            return  # A read-only state directory must not prevent training, so go on unlocked.
        # Delete what `open_atomic_path` left behind in a process that crashed.
        for stale_directory in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
            shutil.rmtree(stale_directory, ignore_errors=True)

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> PathLock:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()


def is_locked(path: Path) -> bool:
    try:
        PathLock(path).release()
    except PathLockedError:
        return True
    return False
