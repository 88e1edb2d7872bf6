"""The base class of views whose text is autosaved as a draft: the editor, chat and poem."""

import asyncio
from datetime import datetime

from engine.store.drafts import Draft
from tui.action_screen import ActionStates, format_action_key
from tui.dialogs.questions import SelectDialog
from tui.formatting import format_count, join_fields
from tui.generator.views.base import View
from tui.widgets.text import StatusLine, to_plain_content
from tui.workers import exclusive_worker, print_on_exit

_RETRY_SECONDS = 2.0
_SAVE_DELAY_SECONDS = 0.3


class DraftView(View):
    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._draft: Draft | None = None
        self._status_line = StatusLine(classes="note")
        self._save_error: str | None = None  # of the last save
        self._last_action_states: ActionStates = {}

    def get_draft_text(self) -> str:
        raise NotImplementedError

    def get_draft_metadata(self) -> bytes:
        return b""

    def format_draft_text(self, text: str) -> str:
        """Return the readable form of `text`, which came from `get_draft_text`."""
        return text

    def show_saved_status(self) -> None:
        """Fill the status line after a successful save."""
        raise NotImplementedError

    def _refresh_changed_bindings(self) -> None:
        """Call `refresh_bindings`, which is slow, only if the state of an action has changed."""
        action_states = self.get_action_states()
        if action_states != self._last_action_states:
            self._last_action_states = action_states
            self.refresh_bindings()

    def save(self, new_version: bool = False) -> str | None:
        """Save the draft now. Return the path and the cause of a failure, or None on success."""
        if self._draft is None:
            return None
        was_failing = bool(self._save_error)
        try:
            self._draft.save(self.get_draft_text(), new_version, self.get_draft_metadata())
        except OSError as error:
            warning = f"Not saved: {error.strerror or error}"
            advice = f"{warning}. {format_action_key(self, 'save')} saves it elsewhere"
            variants = f"{advice}. {self._draft.path}", advice, warning
            self._status_line.set_text(
                *(to_plain_content(variant, "bold $error") for variant in variants)
            )
            self._save_error = f"{self._draft.path}: {error.strerror or error}"
            if not was_failing and self.is_running:
                self._retry_saving()
        else:
            self._save_error = None
            self.show_saved_status()
        return self._save_error

    @exclusive_worker
    async def save_after_delay(self) -> None:
        """Save after a pause in typing."""
        await asyncio.sleep(_SAVE_DELAY_SECONDS)
        self.save()

    @exclusive_worker
    async def _retry_saving(self) -> None:
        while self._save_error:
            await asyncio.sleep(_RETRY_SECONDS)
            self.save()

    async def choose_version(self, title: str) -> str | None:
        """Prompt for an earlier version or another process's draft, and return its text."""
        assert self._draft
        self.save()
        versions = await asyncio.to_thread(self._draft.list_other_versions)
        rows = [
            join_fields(
                f"{datetime.fromtimestamp(saved_at):%b %d %H:%M}",
                format_count(len(text.split()), "word"),
                text,
            )
            for text, saved_at in zip(
                map(self.format_draft_text, versions), versions.values(), strict=True
            )
        ]
        dialog = SelectDialog(
            title, "The current text is kept too." if versions else "None yet.", rows
        )
        index = await self.app.push_screen_wait(dialog)
        return None if index is None else list(versions)[index]

    def close_draft(self) -> None:
        """Save and release the draft. A text that cannot be saved is printed at exit."""
        if self._draft:
            if error := self.save():
                text = self.format_draft_text(self.get_draft_text())
                print_on_exit(self, f"The draft was not saved ({error}):\n\n{text}")
            self._draft.close()
            self._draft, self._save_error = None, None

    def deactivate(self) -> None:
        """Leave the workers running, because they save the draft and deliver a pending reply."""

    def on_unmount(self) -> None:
        self.close_draft()
