"""A one-line input field that sanitizes pasted text."""

from textual import events
from textual.widgets import Input

from engine.sanitize import normalize_newlines, strip_control_characters

LINE_BREAK = "↵"  # represents a line feed, which an Input cannot hold


def get_pasted_text(event: events.Paste) -> str:
    """Return the sanitized text of `event`. Terminals paste line endings as carriage returns."""
    return strip_control_characters(normalize_newlines(event.text))


def to_single_line(text: str) -> str:
    """Sanitize `text`, and replace line feeds with `LINE_BREAK` and tabs with spaces."""
    return strip_control_characters(text).replace("\n", LINE_BREAK).replace("\t", " ")


class TextField(Input):
    DEFAULT_CSS = """
    TextField { background: $surface; }
    TextField:focus { background: $panel; background-tint: transparent; }
    """

    def __init__(
        self,
        value: str = "",
        placeholder: str = "",
        id: str | None = None,
        select_on_focus: bool = False,
    ) -> None:
        super().__init__(
            to_single_line(value), placeholder, id=id, select_on_focus=select_on_focus, compact=True
        )
        self.cursor_blink = False  # each repaint would take CPU time from a training run

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Disable vertical scrolling, so that its keys reach the screen's bindings."""
        return action not in ("scroll_up", "scroll_down", "page_up", "page_down")

    def action_paste(self) -> None:
        self.post_message(events.Paste(self.app.clipboard))

    def on_paste(self, event: events.Paste) -> None:
        event.text = to_single_line(get_pasted_text(event))
