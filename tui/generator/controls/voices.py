"""The voice mixer: a scrollable list with a weight slider for each voice."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup, VerticalScroll

from engine.model import VoiceMix
from tui.widgets.dials import VERTICAL_FOCUS_BINDINGS, Slider
from tui.widgets.text import StatusLine, to_plain_content

_WEIGHT_OPTIONS = {weight: str(weight or "off") for weight in range(11)}
_MAX_VISIBLE_VOICES = 6


class _VoiceSlider(Slider[int]):
    LABEL_WIDTH = 19


class _VoiceList(VerticalScroll, can_focus=False):
    DEFAULT_CSS = f"_VoiceList {{ height: auto; max-height: {_MAX_VISIBLE_VOICES}; }}"
    BINDINGS: ClassVar[list[BindingType]] = VERTICAL_FOCUS_BINDINGS

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.scroll_to_widget(event.widget, animate=False)


class VoiceMixer(VerticalGroup):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("tab", "focus_next_control"),
        Binding("pagedown", f"jump({_MAX_VISIBLE_VOICES})", priority=True),
        Binding("pageup", f"jump({-_MAX_VISIBLE_VOICES})", priority=True),
        ("backspace,delete", "reset_weights"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._heading, self._list, self._key_hints = (
            StatusLine(classes="heading"),
            _VoiceList(),
            StatusLine(),
        )
        self._voices: list[_VoiceSlider] = []
        self.display = False

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._list, self._key_hints)

    def on_mount(self) -> None:
        self._list.mount_all(self._voices)

    def set_voices(self, names: tuple[str, ...]) -> None:
        if names == tuple(voice.label for voice in self._voices):
            for voice in self._voices:
                voice.set_value(0)
            return
        self._voices = [_VoiceSlider(name, _WEIGHT_OPTIONS, 0) for name in names]
        if self._list.is_attached:
            self._list.remove_children()
            self._list.mount_all(self._voices)
        self._heading.set_text(f"{len(names)} voices, in parts")
        self._key_hints.set_text(
            to_plain_content("a–z Find  del All off  tab Next", "$foreground 55%")
        )
        self.display, self._key_hints.display = bool(names), len(names) > _MAX_VISIBLE_VOICES

    @property
    def mix(self) -> VoiceMix:
        return tuple((voice.label, float(voice.value)) for voice in self._voices if voice.value)

    def take_focus(self) -> bool:
        """Focus the voice with the highest weight. Return False if there are no voices."""
        if self._voices:
            max(self._voices, key=lambda voice: voice.value).focus()
        return bool(self._voices)

    @property
    def _focused_index(self) -> int:
        return next((index for index, voice in enumerate(self._voices) if voice.has_focus), 0)

    def on_key(self, event: events.Key) -> None:
        """Focus the next voice whose name has a word that starts with the typed letter."""
        if (letter := (event.character or "").casefold()).isalnum():
            start = self._focused_index + 1
            for voice in self._voices[start:] + self._voices[:start]:
                if any(word.startswith(letter) for word in voice.label.casefold().split()):
                    voice.focus()
                    return

    def action_jump(self, delta: int) -> None:
        self._voices[min(max(self._focused_index + delta, 0), len(self._voices) - 1)].focus()

    def action_focus_next_control(self) -> None:
        self.screen.set_focus(self._voices[-1], scroll_visible=False)
        self.screen.focus_next()

    def action_reset_weights(self) -> None:
        for voice in self._voices:
            voice.select_index(0)
