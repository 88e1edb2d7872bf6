"""The application's directories, checks of output paths, and atomic writes.

The directories are under `TEXTGEN_HOME` if that is set, and otherwise the platform's defaults.
"""

import errno
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import PlatformDirs

from engine.errors import UserError

_PLATFORM_DIRECTORIES = PlatformDirs("textgen-tui", appauthor=False)
# The wheel has the assets inside this package, and a checkout has them beside it.
_PACKAGED_ASSETS = Path(__file__).with_name("assets")
ASSETS_DIRECTORY = (
    _PACKAGED_ASSETS if _PACKAGED_ASSETS.is_dir() else Path(__file__).parents[1] / "assets"
)

_WINDOWS_FILE_IN_USE_CODES = (5, 32)  # ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION
_MAX_REPLACE_ATTEMPTS = 20
_REPLACE_RETRY_SECONDS = 0.05


def _get_root_directory(platform_directory: Path) -> Path:
    home = os.environ.get("TEXTGEN_HOME")
    return Path(home).expanduser() if home else platform_directory


def get_settings_path() -> Path:
    return _get_root_directory(_PLATFORM_DIRECTORIES.user_config_path) / "settings.toml"


def get_library_directory() -> Path:
    return _get_root_directory(_PLATFORM_DIRECTORIES.user_data_path) / "models"


def get_state_directory() -> Path:
    """Return the directory of drafts, favourites, locks, the log and the app's last state."""
    return _get_root_directory(_PLATFORM_DIRECTORIES.user_data_path) / "state"


def get_cache_directory() -> Path:
    """Return the directory of downloaded books and cleaned corpora."""
    return _get_root_directory(_PLATFORM_DIRECTORIES.user_cache_path) / "cache"


class DestinationExistsError(UserError):
    """The output file exists, and `replace_file` is not set."""


def require_writable(path: Path, replace_file: bool) -> None:
    """Raise `UserError` unless `path` can be written. Call this before computing its content."""
    try:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a regular file. Give another name.")
        if path.exists() and not replace_file:
            raise DestinationExistsError(
                f"{path} exists already. Give another name, or `replace_file` to replace it."
            )
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise UserError(f"Nothing can be saved in {path.parent}: {error.strerror}.") from error


@contextmanager
def _attribute_errors_to(path: Path) -> Iterator[None]:
    """Set the `filename` of an `OSError` to `path` if it is missing or that of a temporary file."""
    try:
        yield
    except OSError as error:
        if not error.filename or f".{path.name}." in str(error.filename):
            error.filename = str(path)
        raise


@contextmanager
def open_atomic_path(path: Path, *, private: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds.

    A `private` file has mode 0600. Any other gets the mode that `open(path, "w")` would leave:
    that of the existing file, or else the umask's.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # A directory, so that temporary files which a library creates beside this one are deleted too.
    with (
        _attribute_errors_to(path),
        tempfile.TemporaryDirectory(".part", f".{path.name}.", path.parent) as directory,
    ):
        temporary_path = Path(directory) / path.name
        temporary_path.touch(mode=0o600 if private else 0o666)
        creation_mode = temporary_path.stat().st_mode  # os.umask cannot be read without a race
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        if not private:  # the block may have replaced the file with one of mode 0600
            with suppress(OSError):  # FAT and some network file systems reject chmod
                temporary_path.chmod(
                    stat.S_IMODE(path.stat().st_mode if path.exists() else creation_mode)
                )
        _replace_with_retries(temporary_path, path)


def _replace_with_retries(temporary_path: Path, path: Path) -> None:
    """Rename `temporary_path` to `path`. Retry briefly if Windows reports that `path` is open.

    A virus scanner closes the file within the retries; a spreadsheet program does not.
    """
    for _ in range(_MAX_REPLACE_ATTEMPTS):
        try:
            temporary_path.replace(path)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _WINDOWS_FILE_IN_USE_CODES:
                raise
        time.sleep(_REPLACE_RETRY_SECONDS)
    raise PermissionError(errno.EACCES, "another program has it open, or it is read-only")


def write_atomically(path: Path, data: bytes, *, private: bool = True) -> None:
    with open_atomic_path(path, private=private) as temporary_path:
        temporary_path.write_bytes(data)
