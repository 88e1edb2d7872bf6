"""The form that overrides any setting or plan value of the next run."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, HorizontalGroup, VerticalScroll
from textual.widgets import Button, Input, Label, Static

from engine.corpus import Corpus
from engine.errors import UserError
from engine.runs import forecast_run
from engine.training import Settings
from tui.corpus.settings import SETTING_DESCRIPTIONS, apply_fields, format_fields, parse_field
from tui.dialogs.popup import ModalDialog
from tui.dialogs.questions import ConfirmDialog
from tui.parameters import insert_field_labels
from tui.widgets.fields import TextField
from tui.widgets.text import to_plain_content
from tui.workers import exclusive_worker


class SettingsForm(ModalDialog[Settings]):
    """A field for each setting, validated while typing. It confirms before discarding edits."""

    DEFAULT_CSS = """
    SettingsForm #frame { width: 100; height: 94%; max-height: 50; padding: 0 1; }
    SettingsForm #advice { min-height: 2; }
    SettingsForm .name { width: 15; }
    SettingsForm TextField { width: 11; margin-right: 1; }
    SettingsForm .about { width: 1fr; color: $foreground 65%; }
    SettingsForm .-invalid .name, SettingsForm .-invalid .about { color: $error; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "app.focus_previous", priority=True),
        Binding("down", "app.focus_next", priority=True),
    ]
    KEY_HINTS = "↑↓ Move  enter Apply  esc Cancel"
    SUBMIT_LABEL = "Apply"

    def __init__(
        self,
        title: str,
        advice: str,
        descriptions: Mapping[str, str],
        field_texts: Mapping[str, str],
    ) -> None:
        super().__init__(title)
        self._descriptions, self._initial_texts = descriptions, field_texts
        self.fields = {
            name: TextField(field_texts.get(name, ""), "auto", name, select_on_focus=True)
            for name in descriptions
        }
        self._advice = Static(to_plain_content(advice), id="advice")

    def validate_field(self, name: str, text: str) -> None:
        """Raise `UserError` if `text` is invalid for the field `name`."""
        parse_field(name, text)

    def build_settings(self, field_texts: Mapping[str, str]) -> Settings:
        """Return the form's result from `field_texts`, which omits empty fields."""
        raise NotImplementedError

    def compose_body(self) -> ComposeResult:
        yield self._advice
        with VerticalScroll(can_focus=False):
            for name, field in self.fields.items():
                description = Label(to_plain_content(self._descriptions[name]), classes="about")
                yield HorizontalGroup(Label(name, classes="name"), field, description)
        with Horizontal(classes="buttons"):
            yield Button("Clear all", id="clear", compact=True)
            yield Button(self.SUBMIT_LABEL, "primary", compact=True)

    def on_input_changed(self, event: Input.Changed) -> None:
        name, row = str(event.input.id), event.input.query_ancestor(HorizontalGroup)
        try:
            self.validate_field(name, event.value)
            error_message = ""
        except UserError as error:
            error_message = insert_field_labels(str(error))
        row.set_class(bool(error_message), "-invalid")
        row.query_one(".about", Label).update(
            to_plain_content(error_message or self._descriptions[name])
        )

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "clear":
            for field in self.fields.values():
                field.clear()
        else:
            self.on_input_submitted()

    @property
    def _field_texts(self) -> dict[str, str]:
        return {name: field.value for name, field in self.fields.items() if field.value}

    def action_close(self) -> None:
        if self._field_texts == self._initial_texts:
            self.submit(None)
        else:
            self._ask_before_closing()

    @exclusive_worker
    async def _ask_before_closing(self) -> None:
        text = "What you changed is not applied yet."
        question = ConfirmDialog(
            "Apply the changes?", text, self.SUBMIT_LABEL, "Discard", default_yes=True
        )
        match await self.app.push_screen_wait(question):
            case True:
                self.call_later(self.on_input_submitted)
            case False:
                self.call_later(self.submit, None)

    def on_input_submitted(self) -> None:
        try:
            self.submit(self.build_settings(self._field_texts))
        except UserError as error:
            self._advice.update(to_plain_content(insert_field_labels(str(error)), "$error"))


class AdvancedForm(SettingsForm):
    def __init__(self, settings: Settings, corpus: Corpus | None) -> None:
        advice = "An empty field is chosen for you, from the time, machine and corpus."
        super().__init__("Advanced settings", advice, SETTING_DESCRIPTIONS, format_fields(settings))
        self._settings, self._corpus = settings, corpus

    def on_mount(self) -> None:
        self._show_planned_values()

    @exclusive_worker
    async def _show_planned_values(self) -> None:
        if self._corpus:
            with suppress(UserError):
                forecast = await asyncio.to_thread(forecast_run, self._corpus, self._settings)
                for name, value in forecast.plan.to_flat().items():
                    if name != "epochs":
                        placeholder = (
                            f"{value:.3g}" if isinstance(value, float) else str(value).lower()
                        )
                        self.fields[name].placeholder = placeholder

    def build_settings(self, field_texts: Mapping[str, str]) -> Settings:
        return apply_fields(
            self._settings, {name: field_texts.get(name, "") for name in SETTING_DESCRIPTIONS}
        )
