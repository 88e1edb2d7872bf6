"""Text files in the state directory: drafts, chats, poems, their versions, and favourites."""

import hashlib
from bisect import bisect_left
from contextlib import suppress
from itertools import count
from pathlib import Path

from engine.files import get_state_directory, write_atomically
from engine.sanitize import strip_control_characters
from engine.store.locks import PathLock, PathLockedError
from engine.timing import IntervalTimer

_MAX_VERSION_COUNT = 200
_VERSION_INTERVAL_SECONDS = 300
_LARGE_DELETION_CHARACTERS = 20


class Draft:
    """An autosaved text with a version history.

    Each instance locks the first free `draft-N.txt`, so two processes never write the same file.
    """

    def __init__(self, directory: str = ".", has_automatic_versions: bool = True) -> None:
        """Open a draft in `directory`, which is relative to the state directory."""
        self._directory, self._has_automatic_versions = directory, has_automatic_versions
        for number in count(1):
            with suppress(PathLockedError, OSError):  # skip an unreadable draft
                self.path = get_state_directory() / directory / f"draft-{number}.txt"
                self._lock = PathLock(self.path)
                self.text = _read_text(self.path) if self.path.exists() else ""
                break
        self._metadata_path = self.path.with_suffix(".metadata")
        self.metadata = b""  # opaque state that the caller stores with the text
        with suppress(OSError):
            self.metadata = self._metadata_path.read_bytes() if self.path.exists() else b""
        self._version_timer = IntervalTimer(_VERSION_INTERVAL_SECONDS, start_elapsed=True)

    def save(self, text: str, new_version: bool = False, metadata: bytes = b"") -> None:
        """Write `text` and `metadata` if they changed.

        The previous text is stored as a version if `new_version` is set. Automatic versions are
        stored after a large deletion, and otherwise once per `_VERSION_INTERVAL_SECONDS`.
        """
        if text != self.text or (metadata != self.metadata and not self.path.exists()):
            if self.text.strip() and (new_version or self._is_version_due(text)):
                self._store_version()
            if metadata != self.metadata:  # a crash must not pair this text with the old metadata
                self._metadata_path.unlink(missing_ok=True)
                self.metadata = b""
            write_atomically(self.path, text.encode(errors="replace"))
            self.text = text
        if metadata != self.metadata:
            write_atomically(self._metadata_path, metadata)
            self.metadata = metadata

    def _is_version_due(self, new_text: str) -> bool:
        min_deleted_count = min(_LARGE_DELETION_CHARACTERS, len(self.text))
        return self._has_automatic_versions and (
            _count_deleted_characters(self.text, new_text) >= min_deleted_count
            or self._version_timer.has_elapsed()
        )

    def _store_version(self) -> None:
        store_text(f"{self._directory}/drafts", self.text)
        for path in list_state_files(f"{self._directory}/drafts/*.txt")[_MAX_VERSION_COUNT:]:
            path.unlink(missing_ok=True)

    def list_other_versions(self) -> dict[str, float]:
        """Map each earlier version and each other process's draft to its mtime, newest first."""
        save_times: dict[str, float] = {}
        for path in list_state_files(
            f"{self._directory}/draft-*.txt", f"{self._directory}/drafts/*.txt"
        ):
            with suppress(OSError):
                save_times.setdefault(_read_text(path), path.stat().st_mtime)
        return {
            text: saved_at
            for text, saved_at in save_times.items()
            if text.strip() and text != self.text
        }

    def close(self) -> None:
        self._lock.release()


def _count_deleted_characters(before: str, after: str) -> int:
    """Return the length of `before` without the prefix and suffix that it shares with `after`."""
    start = _measure_common_prefix(before, after)
    return len(before) - start - _measure_common_prefix(before[start:][::-1], after[start:][::-1])


def _measure_common_prefix(first: str, second: str) -> int:
    """Return the length of the common prefix. Binary search keeps this fast for a whole book."""
    return bisect_left(
        range(len(first)), True, key=lambda last: not second.startswith(first[: last + 1])
    )


def store_text(directory: str, text: str) -> None:
    """Write `text` into `directory` of the state directory, named by its hash to deduplicate."""
    content = text.encode(errors="replace")
    name = hashlib.sha256(content).hexdigest()[:12]
    write_atomically(get_state_directory() / directory / f"{name}.txt", content)


def list_state_files(*patterns: str) -> list[Path]:
    """Return the files in the state directory that match the glob `patterns`, newest first."""
    paths = (path for pattern in patterns for path in get_state_directory().glob(pattern))
    return sorted(paths, key=lambda path: -path.stat().st_mtime)


def _read_text(path: Path) -> str:
    return strip_control_characters(path.read_text("utf-8", "replace"))
