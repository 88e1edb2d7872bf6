"""Serializing keyboard input, so that keys take effect in the order in which they were typed.

Textual forwards each key to the focused widget at once, but runs the key's binding only after it
has bubbled back to the app, and moves the focus later still. In a burst of input, a character can
therefore overtake the Tab, Backspace or Ctrl+F before it.
"""

import asyncio
from collections import deque
from contextlib import suppress

from textual import events
from textual.app import App
from textual.widget import Widget

_TIMEOUT_SECONDS = 2.0  # for one key, so that a stalled widget cannot block the keyboard
_IDLE_CHECK_COUNT = 3  # consecutive; a worker or a handler may be between two messages


class InputQueue:
    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._pending: deque[events.Event] = deque()
        self._released: events.Event | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def admit_event(self, event: events.Event) -> bool:
        """Return whether the app may dispatch `event` now. If not, it is posted again later."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            return True
        if event is self._released:
            return True
        if self.is_busy:
            self._pending.append(event)
            return False
        self._task = asyncio.create_task(self._release_events(), name="input queue")
        return True

    async def _release_events(self) -> None:
        await self._wait_until_idle()
        while self._pending:
            self._released = self._pending.popleft()
            self._app.post_message(self._released)
            await self._wait_until_idle()

    async def _wait_until_idle(self) -> None:
        """Wait until the app and the widgets of its active screen have no message to handle."""
        idle_count = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                while idle_count < _IDLE_CHECK_COUNT:
                    # This runs once the app's handler, which may await an action, has returned.
                    reached = asyncio.Event()
                    self._app.call_later(reached.set)
                    await reached.wait()
                    idle_count = idle_count + 1 if self._is_idle() else 0

    def _is_idle(self) -> bool:
        widgets: list[Widget] = [*self._app.screen_stack[-1:]]
        for widget in widgets:
            if widget.message_queue_size or not widget.is_mounted:
                return False
            widgets += widget.children
        return not self._app.message_queue_size
