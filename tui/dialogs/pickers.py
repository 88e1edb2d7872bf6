"""File and directory pickers, restyled for the app and safe for any file name."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Button, Input
from textual_fspicker import FileOpen, SelectDirectory
from textual_fspicker.base_dialog import FileSystemPickerScreen
from textual_fspicker.parts import CurrentDirectory, DirectoryNavigation

from engine.sanitize import strip_control_characters


class _Picker(FileSystemPickerScreen):
    def compose(self) -> ComposeResult:
        self.add_class("picker")
        for widget in super().compose():
            if isinstance(widget, Button | Input):
                widget.compact = True
            elif isinstance(widget, DirectoryNavigation):
                widget.hide = partial(_should_hide, widget.hide)  # type: ignore[method-assign]
            yield CurrentDirectory(markup=False) if isinstance(widget, CurrentDirectory) else widget


def _should_hide(is_hidden: Callable[[Path], bool], path: Path) -> bool:
    """Also hide a `path` with control characters, which the listing would print unescaped."""
    return is_hidden(path) or strip_control_characters(path.name) != path.name


class FilePicker(_Picker, FileOpen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("up,down", "browse")]

    def on_mount(self) -> None:
        field = self.query_one(Input)
        field.placeholder = "Type a path, or press ↓ to browse"
        self.call_later(field.focus)  # after the dialog has given its listing the focus

    def action_browse(self) -> None:
        self.query_one(DirectoryNavigation).focus()


class DirectoryPicker(_Picker, SelectDirectory):
    pass
