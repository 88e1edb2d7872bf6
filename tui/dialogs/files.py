"""Prompts for an input file, a directory or an output file."""

from itertools import count
from os.path import expanduser
from pathlib import Path

from textual.app import App

from engine.files import require_writable
from tui.dialogs.questions import ConfirmDialog, InputDialog


async def choose_file(app: App[object], title: str) -> Path | None:
    from tui.dialogs.pickers import FilePicker

    return await app.push_screen_wait(FilePicker(title=title))


async def choose_directory(app: App[object], title: str) -> Path | None:
    from tui.dialogs.pickers import DirectoryPicker

    return await app.push_screen_wait(DirectoryPicker(title=title))


async def choose_destination(app: App[object], title: str, stem: str, suffix: str) -> Path | None:
    """Prompt for a writable path, and confirm before replacing a file. Return None if cancelled."""

    def parse_writable_path(path_text: str) -> Path:
        path = Path(expanduser(path_text)).absolute()  # noqa: PTH111 - pathlib raises for ~nobody
        path = path if path.suffix or path.is_dir() else path.with_suffix(suffix)
        require_writable(path, replace_file=True)
        return path

    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    default_name = next(name for name in names if not Path(name).exists())
    text = f"Type a path, or the name of a file in {Path.cwd()}."
    path = await app.push_screen_wait(InputDialog(title, text, default_name, parse_writable_path))
    if path and path.exists():
        dialog = ConfirmDialog("Replace the file?", f"{path} exists already.", "Replace", "Keep it")
        return path if await app.push_screen_wait(dialog) else None
    return path
