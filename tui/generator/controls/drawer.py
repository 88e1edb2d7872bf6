"""The settings drawer: voices, form, output length, constraints and sampling filters."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.widget import Widget
from textual.widgets import Label, Static

from engine.errors import UserError
from engine.generation import (
    PARAGRAPH_TOKEN_COUNTS,
    Constraints,
    Request,
    Sampling,
    get_interactive_defaults,
    parse_syllables,
)
from engine.layout import Layout
from engine.model import Snapshot
from engine.tokens import LEVEL_NAMES
from tui.formatting import join_fields
from tui.generator.controls.voices import VoiceMixer
from tui.generator.results import ItemRequest
from tui.widgets.dials import VERTICAL_FOCUS_BINDINGS, Dial, Slider
from tui.widgets.fields import LINE_BREAK, TextField, to_single_line
from tui.workers import format_error

_ITEM_COUNTS = (5, 10, 20, 30, 50, 100, 200, 500, 1000)
_MAX_ITEM_CHARACTERS = 20_000
_LENGTHS_IN_PARAGRAPHS = (0.2, 0.5, 1, 2, 4, 10, 20)
_FILTERS: dict[str, tuple[str, tuple[float, ...]]] = {  # the first value disables it
    "top_k": ("Top-k", (0, 100, 50, 40, 20, 10, 5, 3, 2)),
    "top_p": ("Top-p", (1, 0.99, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5)),
    "min_p": ("Min-p", (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)),
    "repetition_penalty": ("Penalty", (1, 1.2, 1.5, 2, 3, 5, 10, 20, 50)),
}


def _format_options(values: Iterable[float], disabled_value: float | None = None) -> dict[Any, str]:
    return {value: "off" if value == disabled_value else f"{value:g}" for value in values}


class _LabelledField(HorizontalGroup):
    DEFAULT_CSS = """
    _LabelledField Label { width: 12; color: $foreground 65%; }
    _LabelledField TextField { width: 1fr; }
    """

    def __init__(self, label: str, placeholder: str, id: str, digits_only: bool = False) -> None:
        self._field = TextField("", placeholder, id, select_on_focus=True)
        self._field.restrict = "[0-9]{0,5}" if digits_only else None
        super().__init__(Label(label), self._field)

    def clear(self) -> None:
        self._field.value = ""

    @property
    def text(self) -> str:
        """The value, with "\\n" converted to a line feed, which cannot be typed into a field."""
        return self._field.value.replace(LINE_BREAK, "\n").replace("\\n", "\n")

    @property
    def number(self) -> int:
        return min(int(self._field.value or 0), _MAX_ITEM_CHARACTERS)


class Drawer(VerticalScroll, can_focus=False):
    DEFAULT_CSS = """
    Drawer { display: none; width: 38; padding: 0 1; border-left: solid $foreground 15%; }
    Drawer .heading { color: $secondary; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = VERTICAL_FOCUS_BINDINGS

    def __init__(self) -> None:
        super().__init__()
        self._level_and_layout: tuple[object, ...] = ()
        self._itemized = False
        self._mixer, self._heading = VoiceMixer(), Static(classes="heading")
        self._length = Slider("Length", {0: ""}, 0)
        self._finish_sentence = Dial("End at", {True: "a full stop", False: "the length"}, True)
        self._count = Slider("Count", _format_options(_ITEM_COUNTS), 50, id="count")
        self._ends_with = _LabelledField("Ends with", "anything", "ends-with")
        self._contains = _LabelledField("Contains", "anything", "contains")
        self._min_length = _LabelledField(
            "At least", "so many characters", "min-length", digits_only=True
        )
        self._max_length = _LabelledField(
            "At most", "so many characters", "max-length", digits_only=True
        )
        self._only_new = Dial("Show", {True: "only new ones", False: "all"}, True, id="novelty")
        self._stop = _LabelledField("Stop before", "text; \\n ends a line", "stop")
        self._form_heading = Static("Form", classes="heading")
        self._plain = Dial("Write", {False: "like your text", True: "plainly"}, False, id="plain")
        self._rhyme = _LabelledField("Rhyme", "ABAB CDCD, or none", "rhyme")
        self._syllables = _LabelledField("Syllables", "8, or 8,6", "syllables")
        self._title = _LabelledField("Title", "any", "item-title")
        self._exclude = _LabelledField("Without", "letters, or words", "exclude")
        self._form_controls: dict[str, Widget] = {  # by the name in `list_form_options`
            "plain": self._plain,
            "rhyme": self._rhyme,
            "syllables": self._syllables,
            "title": self._title,
        }
        self.show_form_options(frozenset())
        self._text_controls = VerticalGroup(self._length, self._finish_sentence)
        constraint_fields = self._ends_with, self._contains, self._min_length, self._max_length
        verse_fields = self._rhyme, self._syllables, self._title
        self._fields = *constraint_fields, *verse_fields, self._exclude, self._stop
        self._item_controls = VerticalGroup(
            self._count, *constraint_fields, self._exclude, self._only_new
        )
        self._filter_sliders = {
            name: Slider(
                label, _format_options(values, disabled_value=values[0]), values[0], id=name
            )
            for name, (label, values) in _FILTERS.items()
        }

    def compose(self) -> ComposeResult:
        yield from (
            self._mixer,
            self._form_heading,
            *self._form_controls.values(),
            self._heading,
            self._text_controls,
            self._item_controls,
            self._stop,
        )
        yield Static("Filters", classes="heading")
        yield from self._filter_sliders.values()

    def configure_for(self, snapshot: Snapshot, voices: tuple[str, ...]) -> None:
        """Configure the controls for `snapshot`, and reset the constraints, form and voices."""
        for field in self._fields:
            field.clear()
        self._only_new.set_value(True)
        self._plain.set_value(False)
        self.show_form_options(frozenset())
        self._mixer.set_voices(voices)
        level, layout = snapshot.tokenizer.level, snapshot.layout
        if self._level_and_layout == (level, layout):
            return
        self._level_and_layout, self._itemized = (level, layout), layout.itemized
        paragraph_tokens, defaults = (
            PARAGRAPH_TOKEN_COUNTS[level],
            get_interactive_defaults(snapshot),
        )
        self._length.set_value(
            defaults.length,
            _format_options(
                round(paragraph_tokens * multiple) for multiple in _LENGTHS_IN_PARAGRAPHS
            ),
        )
        boundary_label = "a turn's end" if layout is Layout.CONVERSATION else "a full stop"
        self._finish_sentence.set_value(
            self._finish_sentence.value, {True: boundary_label, False: "the length"}
        )
        self._count.set_value(defaults.count)
        self._heading.update("Items" if layout.itemized else f"Text, in {LEVEL_NAMES[level]}")
        self._text_controls.display = not layout.itemized
        self._item_controls.display = layout.itemized

    def show_form_options(self, names: frozenset[str]) -> None:
        """Show the controls of the options `names`, which apply to the model, and hide the rest."""
        for name, control in self._form_controls.items():
            control.display = name in names
        self._form_heading.display = not names.isdisjoint(self._form_controls)

    def take_focus(self) -> None:
        if self._rhyme.display:
            self._rhyme.query_one(TextField).focus()
        elif not self._mixer.take_focus():
            (self._count if self._itemized else self._length).focus()

    def build_item_request(self) -> ItemRequest:
        return ItemRequest(self._count.value, self._only_new.value)

    def build_request(self, prompt: str, temperature: float, seed: int) -> Request:
        filters = {name: slider.value for name, slider in self._filter_sliders.items()}
        return Request(
            prompt,
            Sampling(temperature, **filters),
            self._mixer.mix,
            seed,
            self._length.value,
            self._finish_sentence.value,
            stop=self._stop.text,
            constraints=self._constraints,
            plain=self._plain.value,
        )

    @property
    def _constraints(self) -> Constraints:
        if not self._itemized:
            return Constraints()
        lengths = self._min_length.number, self._max_length.number or None
        constraints = Constraints(
            self._ends_with.text,
            self._contains.text,
            *lengths,
            exclude=tuple(filter(None, map(str.strip, self._exclude.text.split(",")))),
            title=self._title.text.strip(),
            rhyme=self._rhyme.text.strip(),
        )
        with suppress(UserError):  # `syllables_error` reports it
            return replace(constraints, syllables=self._parse_syllables())
        return constraints

    def _parse_syllables(self) -> tuple[int, ...]:
        return parse_syllables(self._syllables.text.rstrip(", "))  # the next count is not typed yet

    @property
    def has_rhyme_scheme(self) -> bool:
        return bool(self._rhyme.text.strip())

    @property
    def syllables_error(self) -> str:
        try:
            self._parse_syllables()
        except UserError as error:
            return format_error(error)
        return ""

    def format_summary(self) -> str:
        """Describe the active constraints, filters and voices in one line."""
        constraints, mix = self._constraints, self._mixer.mix
        min_length, max_length = constraints.min_length, constraints.max_length
        if min_length and max_length:
            lengths = f"{min_length} to {max_length}"
        else:
            lengths = f"≤ {max_length}" if max_length else f"≥ {min_length}"
        texts = {
            "title": constraints.title,
            "ends": constraints.ends_with,
            "has": constraints.contains,
            "without": ", ".join(constraints.exclude),
            "stops before": self._stop.text,
        }
        total_weight = sum(weight for _, weight in mix)
        return join_fields(
            *(f"{label} “{to_single_line(text)}”" for label, text in texts.items() if text),
            (min_length or max_length) and f"{lengths} characters",
            *(
                f"{slider.label.lower()} {slider.value:g}"
                for slider in self._filter_sliders.values()
                if slider.index
            ),
            " + ".join(f"{weight / total_weight:.0%} {name}" for name, weight in mix),
        )
