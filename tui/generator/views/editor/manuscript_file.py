"""The editor's open file, with the dialogs for opening and saving it."""

import asyncio
from contextlib import suppress
from pathlib import Path

from textual.widget import Widget

from engine.errors import UserError
from engine.store.manuscript import (
    Manuscript,
    deserialize_manuscript,
    prepare_destination,
    read_manuscript,
    serialize_manuscript,
)
from tui.dialogs.files import choose_destination, choose_file
from tui.dialogs.questions import ConfirmDialog
from tui.workers import notify_user


class ManuscriptFile:
    def __init__(self, owner: Widget) -> None:
        self._owner = owner  # the widget that shows the dialogs and notifications
        self._manuscript: Manuscript | None = None

    @property
    def name(self) -> str:
        return self._manuscript.path.name if self._manuscript else ""

    def has_unsaved_edits(self, text: str) -> bool:
        return self._manuscript is not None and text != self._manuscript.text

    @property
    def metadata(self) -> bytes:
        """The serialized manuscript, which the draft stores for `restore`."""
        return serialize_manuscript(self._manuscript) if self._manuscript else b""

    def restore(self, text: str, metadata: bytes) -> str:
        """Reopen the file of the draft `text`, and return the text for the editor.

        A file that changed elsewhere is reloaded, unless the draft has unsaved edits.
        """
        self._manuscript = deserialize_manuscript(metadata)
        with suppress(UserError, OSError):  # saving raises the same error, and reports it
            if self._manuscript and self._manuscript.is_modified_on_disk:
                changed = f"Another program has changed {self.name}"
                if self.has_unsaved_edits(text):
                    notify_user(
                        self._owner, f"{changed}, and the draft has unsaved edits.", "warning"
                    )
                else:
                    self._manuscript = read_manuscript(self._manuscript.path)
                    notify_user(self._owner, f"{changed}, so it was reloaded.")
                    return self._manuscript.text
        return text

    def close(self) -> None:
        self._manuscript = None

    async def open(self, text: str) -> str | None:
        """Prompt for a file to replace `text`. Return its contents, or None if cancelled."""
        app = self._owner.app
        if self.has_unsaved_edits(text):
            message = f"Your edits are not in {self.name} yet. They would stay among the drafts."
            dialog = ConfirmDialog("Open another?", message, "Open", "Stay")
            if not await app.push_screen_wait(dialog):
                return None
        if not (path := await choose_file(app, "Open a manuscript")):
            return None
        self._manuscript = await asyncio.to_thread(read_manuscript, path)
        return self._manuscript.text

    async def save(self, text: str, save_as: bool = False) -> None:
        """Write `text` to the open file. Prompt for a path if there is none, or with `save_as`."""
        app, manuscript = self._owner.app, None if save_as else self._manuscript
        if manuscript and not manuscript.path.exists():
            notify_user(self._owner, f"{manuscript.path} has been moved or deleted.", "warning")
            manuscript = None
        if manuscript and manuscript.is_modified_on_disk:
            message = f"Another program has changed {self.name} since it was opened here."
            dialog = ConfirmDialog("Replace its changes?", message, "Replace them", "Save a copy")
            if (should_replace := await app.push_screen_wait(dialog)) is None:
                return
            manuscript = manuscript if should_replace else None
        if manuscript is None:
            stem = Path(self.name).stem or "draft"
            if not (path := await choose_destination(app, "Save the text", stem, ".txt")):
                return
            manuscript = prepare_destination(path, text, self._manuscript)
        self._manuscript = manuscript.save(text)
        encoding = "" if manuscript.encoding == "utf-8" else f", in {manuscript.encoding}"
        notify_user(self._owner, f"Saved to {manuscript.path}{encoding}.")
