"""The library: a directory with one file per model, whose stem is the model's name."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from engine.errors import UserError
from engine.files import ASSETS_DIRECTORY, get_library_directory, open_atomic_path
from engine.store.corpus_cache import delete_cached_corpus, list_cached_corpora
from engine.store.locks import PathLock, PathLockedError, is_locked
from engine.store.model_file import SUFFIX, load_model, read_card
from engine.store.records import ModelCard

STARTER_NAME = "starter"
STARTER_PATH = ASSETS_DIRECTORY / f"{STARTER_NAME}{SUFFIX}"
_STARTER_NAMES = (STARTER_NAME, "starter-mixed", "starter-names")
_MAX_NAME_LENGTH = 60
_NAME_PATTERN = re.compile(rf"\w([\w .,'+()-]{{0,{_MAX_NAME_LENGTH}}}[\w)])?")


@dataclass(frozen=True)
class LibraryEntry:
    path: Path
    size_bytes: int
    modified_time: float  # seconds since the epoch
    card: ModelCard | None
    error_message: str = ""  # why `card` is None

    @property
    def name(self) -> str:
        return self.path.stem


def list_starters() -> list[Path]:
    """Return the paths of the bundled models: for English prose, for any text, and for names."""
    return [path for path in map(STARTER_PATH.with_stem, _STARTER_NAMES) if path.exists()]


def list_models() -> list[LibraryEntry]:
    """List the library, newest first. An unreadable file is listed with its error message."""
    entries = []
    for path in get_library_directory().glob(f"*{SUFFIX}"):
        with suppress(OSError):  # a broken link, or a file that another process has just deleted
            file_status = path.stat()
            try:
                entries.append(
                    LibraryEntry(path, file_status.st_size, file_status.st_mtime, read_card(path))
                )
            except UserError as error:
                entries.append(
                    LibraryEntry(path, file_status.st_size, file_status.st_mtime, None, str(error))
                )
    return sorted(entries, key=lambda entry: -entry.modified_time)


def find_model(reference: str | Path) -> Path:
    """Resolve `reference`: a path, the name of a library model, or the name of a starter."""
    literal_path = Path(os.path.expanduser(reference))  # noqa: PTH111 - pathlib raises for an unknown user
    library_path = get_library_directory() / f"{reference}{SUFFIX}"
    starter_paths = [path for path in list_starters() if path.stem == reference]
    # A model is named after its source, so a local file with a bare name may be its training text.
    is_bare_name = str(reference) == literal_path.name
    for path in (
        (library_path, *starter_paths, literal_path)
        if is_bare_name
        else (literal_path, library_path)
    ):
        with suppress(OSError):  # such as a name that is too long
            if path.is_file():
                return path
    raise UserError(
        f"There is no model file or library model called {str(reference)!r}. "
        "`list_models` lists the library."
    )


def get_model_reference(path: Path) -> str:
    """Return the shortest reference that `find_model` resolves to `path`."""
    return path.stem if path in list_starters() or _is_in_library(path) else str(path)


def find_interrupted_run() -> LibraryEntry | None:
    """Return the newest model that is not locked, if a crash or a quit interrupted its run."""
    for entry in list_models():
        if entry.card and not is_locked(entry.path):
            return entry if entry.card.status in ("running", "interrupted") else None
    return None


def reserve_model_path(preferred_name: str) -> PathLock:
    """Lock an unused path in the library, whose stem is a slug of `preferred_name`."""
    stem = (
        re.sub(r"\W+", "-", preferred_name.lower()).strip("-")[: _MAX_NAME_LENGTH - 10] or "model"
    )
    for number in count(2 if stem in _STARTER_NAMES else 1):
        path = get_library_directory() / f"{stem}{f'-{number}' if number > 1 else ''}{SUFFIX}"
        with suppress(PathLockedError):
            lock = PathLock(path)
            if not path.exists():
                return lock
            lock.release()
    raise AssertionError("count() never ends")


def import_model(source: Path) -> Path:
    load_model(source)
    with (
        _wrap_library_errors(),
        reserve_model_path(source.stem) as lock,
        open_atomic_path(lock.path) as temporary_path,
    ):
        shutil.copyfile(source, temporary_path)
    return lock.path


def rename_model(path: Path, name: str) -> Path:
    _require_in_library(path)
    if not _NAME_PATTERN.fullmatch(name) or name in _STARTER_NAMES:
        raise UserError(
            f"{name!r} cannot be a model's name. Use up to {_MAX_NAME_LENGTH} letters, digits, "
            f"spaces and hyphens, and not a starter's name."
        )
    target = path.with_name(name + SUFFIX)
    if target == path:
        return path
    with _wrap_library_errors(), PathLock(path), PathLock(target):
        if target.exists() and not target.samefile(path):
            raise UserError(f"The library has a model called {name!r} already.")
        return path.rename(target)


def find_exclusive_corpus(path: Path) -> str | None:
    """Return the digest of the cached corpus that only the model at `path` uses, if any."""
    digests = (
        corpus.digest for corpus in list_cached_corpora() if corpus.model_paths == (path.resolve(),)
    )
    return next(digests, None)


def delete_model(path: Path) -> None:
    _require_in_library(path)
    with _wrap_library_errors(), PathLock(path):
        digest = find_exclusive_corpus(path)
        path.unlink()
    if digest:
        delete_cached_corpus(digest)


@contextmanager
def _wrap_library_errors() -> Iterator[None]:
    """Convert an `OSError` in the block to a `UserError` that names the library."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"The library in {get_library_directory()} cannot be changed: {error.strerror}."
        ) from error


def _is_in_library(path: Path) -> bool:
    return path.suffix == SUFFIX and path.parent.resolve() == get_library_directory().resolve()


def _require_in_library(path: Path) -> None:
    if not _is_in_library(path):
        raise UserError(f"{path.stem} is not in the library, so it is left as it is.")
