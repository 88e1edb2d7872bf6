"""The base class of dialogs, and a read-only information dialog."""

from collections.abc import Iterable
from typing import ClassVar

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from engine.sanitize import strip_control_characters
from tui.widgets.text import to_plain_content


class ModalDialog[Result](ModalScreen[Result | None]):
    """A framed modal dialog. Escape dismisses it with the result None."""

    SCOPED_CSS = False
    DEFAULT_CSS = """
    ModalDialog { align: center middle; background: $background 65%; }
    ModalDialog #frame {
        width: 68;
        max-width: 96%;
        height: auto;
        max-height: 94%;
        padding: 1 2;
        background: $background;
        border: round $primary;
        border-title-style: bold;
        border-subtitle-color: $foreground 65%;
    }
    ModalDialog .buttons { height: 1; margin-top: 1; align-horizontal: right; }
    ModalDialog .buttons Button { margin-left: 2; min-width: 10; }
    ModalDialog .problem { color: $error; height: auto; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close")]
    KEY_HINTS = "esc Cancel"

    def __init__(self, title: str) -> None:
        super().__init__()
        self._frame_title = title

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            frame.border_title = to_plain_content(self._frame_title)
            frame.border_subtitle = self.KEY_HINTS
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def submit(self, result: Result | None) -> None:
        """Dismiss the dialog with `result`."""
        if self.is_active:  # a second click can arrive after the first has closed it
            self.dismiss(result)

    def action_close(self) -> None:
        self.submit(None)


def make_label_table(rows: Iterable[tuple[str, str]], label_width: int | None = None) -> Table:
    """Build a two-column table from `rows` of (label, text)."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True, width=label_width)
    table.add_column(overflow="fold")
    for label, text in rows:
        table.add_row(Text(strip_control_characters(label)), Text(strip_control_characters(text)))
    return table


class InfoDialog(ModalDialog[None]):
    DEFAULT_CSS = """
    InfoDialog #frame { width: 96; padding: 0 1 0 2; }
    InfoDialog VerticalScroll { height: auto; max-height: 85vh; }
    InfoDialog Static { margin: 1 1 0 0; }
    """
    KEY_HINTS = "↑↓ Scroll  esc Close"

    def __init__(self, title: str, *sections: RenderableType | Content) -> None:
        super().__init__(title)
        self._sections = sections

    def compose_body(self) -> ComposeResult:
        yield VerticalScroll(*(Static(section, markup=False) for section in self._sections))
