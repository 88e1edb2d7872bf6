"""Dialogs for a confirmation, a text input, and a single or multiple selection."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Button, Input, OptionList, SelectionList, Static

from engine.errors import UserError
from tui.dialogs.popup import ModalDialog
from tui.widgets.fields import TextField
from tui.widgets.text import to_plain_content
from tui.workers import format_error


class ConfirmDialog(ModalDialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("left,right", "app.focus_next")]

    AUTO_FOCUS = ".default"
    KEY_HINTS = "←→ Choose  enter Confirm  esc Cancel"

    def __init__(
        self, title: str, text: str, yes_label: str, no_label: str, default_yes: bool = False
    ) -> None:
        """Create the dialog. The "no" button has the initial focus unless `default_yes` is set."""
        super().__init__(title)
        self._text, self._yes_label, self._no_label = text, yes_label, no_label
        self._default_yes = default_yes

    def compose_body(self) -> ComposeResult:
        yield Static(to_plain_content(self._text))
        yes_button = Button(self._yes_label, id="yes", compact=True)
        no_button = Button(self._no_label, id="no", compact=True)
        (yes_button if self._default_yes else no_button).add_class("default")
        yield Horizontal(yes_button, no_button, classes="buttons")

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.submit(event.button.id == "yes")


class InputDialog[Result](ModalDialog[Result]):
    DEFAULT_CSS = "InputDialog TextField { margin-top: 1; }"
    KEY_HINTS = "enter Confirm  esc Cancel"

    def __init__(self, title: str, text: str, value: str, parse: Callable[[str], Result]) -> None:
        """Create the dialog. `parse` converts the input, or raises to keep the dialog open."""
        super().__init__(title)
        self._text, self._value, self._parse = text, value, parse

    def compose_body(self) -> ComposeResult:
        yield Static(to_plain_content(self._text))
        yield TextField(self._value, select_on_focus=True)
        yield Static(classes="problem")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            if self.is_active:
                self.submit(self._parse(event.value.strip()))
        except (UserError, OSError) as error:
            self.query_one(".problem", Static).update(to_plain_content(format_error(error)))


class SelectDialog(ModalDialog[int]):
    """A list of options. The result is the index of the selected one."""

    DEFAULT_CSS = """
    SelectDialog OptionList, SelectDialog OptionList:focus {
        max-height: 14;
        margin-top: 1;
        background: $background;
        background-tint: transparent;
        text-wrap: nowrap;
        text-overflow: ellipsis;
    }
    """
    KEY_HINTS = "↑↓ Choose  enter Confirm  esc Cancel"

    def __init__(self, title: str, text: str, options: Sequence[str]) -> None:
        super().__init__(title)
        self._text, self._options = text, options

    def compose_body(self) -> ComposeResult:
        yield Static(to_plain_content(self._text))
        yield OptionList(*map(_format_option, self._options), compact=True)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.submit(event.option_index)


class MultiSelectDialog(ModalDialog[tuple[str, ...]]):
    """A list of checkboxes. The result is the selected options, in order of selection."""

    DEFAULT_CSS = """
    MultiSelectDialog SelectionList { max-height: 12; margin: 1 0; background: $background; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "confirm", priority=True)]
    KEY_HINTS = "↑↓ Move  space Tick  enter Confirm  esc Cancel"

    def __init__(
        self, title: str, text: str, options: Sequence[str], selected: Sequence[str]
    ) -> None:
        super().__init__(title)
        self._text, self._selection_summary = text, Static()
        self._list = SelectionList(
            *((_format_option(option), option) for option in options), compact=True
        )
        for option in selected:
            self._list.select(option)

    def compose_body(self) -> ComposeResult:
        yield from (Static(to_plain_content(self._text)), self._list, self._selection_summary)

    def on_mount(self) -> None:
        self.on_selection_list_selected_changed()

    def on_selection_list_selected_changed(self) -> None:
        self._selection_summary.update(to_plain_content(" + ".join(self._list.selected), "bold"))

    def action_confirm(self) -> None:
        self.submit(tuple(self._list.selected))


def _format_option(text: str) -> Content:
    return to_plain_content(" ".join(text[:200].split()))
