"""The prompt field ("seed text" on the screen), and its history."""

import asyncio

from textual import events

from engine.corpus import TextSource, parse_pasted_sources
from tui.dialogs.questions import SelectDialog
from tui.last_state import load_last_state, record_seed_text
from tui.widgets.fields import LINE_BREAK, TextField, get_pasted_text, to_single_line
from tui.workers import exclusive_worker

_RECORD_DELAY_SECONDS = 2.0  # without typing, before the prompt enters the history


class PromptField(TextField):
    DEFAULT_CSS = "PromptField { width: 1fr; }"

    def __init__(self, is_persistent: bool) -> None:
        super().__init__(load_last_state().seed_text if is_persistent else "", id="seed")
        self._is_persistent = is_persistent

    def _record_prompt(self) -> None:
        if self._is_persistent:
            record_seed_text(self.text)

    @property
    def text(self) -> str:
        return self.value.replace(LINE_BREAK, "\n")

    def replace_with(self, text: str) -> None:
        """Record the current prompt in the history, and replace it with `text`."""
        self._record_prompt()
        self.value = to_single_line(text)
        self.action_end()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Pass Ctrl+U and Ctrl+X to the screen while there is nothing to delete or cut."""
        affected = {"delete_left_all": self.value, "cut": self.selected_text}
        return bool(affected.get(action, True) and super().check_action(action, parameters))

    def on_paste(self, event: events.Paste) -> None:
        if not isinstance(parse_pasted_sources(get_pasted_text(event))[0], TextSource):
            event.prevent_default()  # a file was dragged in, and the screen adds it to the corpus

    def on_input_changed(self) -> None:
        self._record_after_delay()

    @exclusive_worker
    async def _record_after_delay(self) -> None:
        await asyncio.sleep(_RECORD_DELAY_SECONDS)
        self._record_prompt()

    def on_unmount(self) -> None:
        self._record_prompt()

    @exclusive_worker
    async def action_seed_texts(self) -> None:
        earlier = [text for text in load_last_state().seed_texts if text != self.text]
        description = (
            "The newest comes first." if earlier else "Those that you type will be listed here."
        )
        index = await self.app.push_screen_wait(
            SelectDialog("Earlier seed texts", description, earlier)
        )
        if index is not None:
            self.replace_with(earlier[index])
