"""The base class of the generator's views, and panels that show results side by side."""

import re
from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Grid, Vertical

from engine.generation import find_repeated_spans
from tui.action_screen import ActionProvider
from tui.generator.results import GenerationInputs, GenerationResult, Section
from tui.widgets.page import TextMark, TextPage
from tui.widgets.text import StatusLine

_MAX_PANEL_COLUMNS = 3


class View(ActionProvider, Vertical):
    DEFAULT_CSS = "View .note { color: $foreground 60%; }"
    # The pane's controls that stay visible: any of "seed" (the prompt field), "temperature" and
    # "bars" (the next-token probabilities).
    CONTROLS: ClassVar[tuple[str, ...]] = ("seed", "temperature")
    NEEDS_WIDTH: ClassVar[bool] = False  # hides the corpus pane on a narrow screen
    NEEDS_HEIGHT: ClassVar[bool] = False  # hides the training pane on a short screen
    NEEDS_FULL_SCREEN: ClassVar[bool] = False  # hides both on any screen
    IS_PLAIN: ClassVar[bool] = False  # shows the network's own output, without the stored form
    SHOWS_FORM_SUMMARY: ClassVar[bool] = True  # False where it would not describe the view

    result: GenerationResult | None = None  # the displayed result, or the primary one of several

    def get_sections(self) -> list[Section]:
        """Return everything that the view shows, for the Save, Copy and Keep actions."""
        return [Section(self.result)] if self.result else []

    def show(self, inputs: GenerationInputs) -> None:
        """Render `inputs`. Called on activation, and whenever the model or a setting changes."""
        raise NotImplementedError

    def clear(self) -> None:
        """Remove the previous model's output, and cancel pending generation."""
        self.workers.cancel_node(self)
        self.result = None
        for page in self.query(TextPage):
            page.show("")
        for line in self.query(StatusLine):
            line.set_text()
        for panel in self.query(Panel):
            panel.section = None

    def activate(self) -> bool:
        """Prepare the view after a switch to it. Return True if it has taken the focus."""
        return False

    def deactivate(self) -> None:
        self.workers.cancel_node(self)

    def scroll_pages(self, page_count: int) -> None:
        for page in self.query(TextPage):
            page.scroll_relative(y=page_count * max(1, page.size.height - 1), animate=False)


def mark_prompt(result: GenerationResult) -> list[TextMark]:
    unknown = (TextMark(start, end, "unknown") for start, end in result.unknown_spans)
    return [TextMark(0, len(result.prompt_tail), "seed"), *unknown]


def mark_speakers(text: str, speakers: Sequence[str], user_speaker: str = "") -> list[TextMark]:
    """Mark the name that starts each turn of `text`. `user_speaker` gets the prompt's style."""
    names = "|".join(map(re.escape, speakers))
    matches = re.finditer(f"(?m)^({names}):", text) if speakers else ()
    return [
        TextMark(*match.span(), "seed" if match[1] == user_speaker else "speaker")
        for match in matches
    ]


def format_temperature_heading(temperature: float) -> str:
    return f"temperature {temperature:.2f}" if temperature else "greedy (0)"


class Panel(Vertical):
    DEFAULT_CSS = "Panel StatusLine { color: $secondary; text-style: bold; }"

    def __init__(self) -> None:
        super().__init__()
        self._heading, self._page = StatusLine(), TextPage()
        self.section: Section | None = None

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._page)

    def show(self, heading: str, result: GenerationResult) -> None:
        self.section = Section(result, heading)
        self._heading.display = bool(heading)
        self._heading.set_text(heading)
        text = result.prompt_tail + result.text
        repeats = (TextMark(*span, "repeated") for span in find_repeated_spans(text))
        reason = TextMark(len(text), len(text) + len(result.stop_reason), "faint")
        self._page.show(text + result.stop_reason, [*repeats, *mark_prompt(result), reason])


class Panels(Grid):
    DEFAULT_CSS = "Panels { height: 1fr; grid-gutter: 0 1; }"

    def __init__(self) -> None:
        super().__init__()
        self._panels: list[Panel] = []

    def get_sections(self) -> list[Section]:
        return [panel.section for panel in self._panels if panel.section]

    def set_panel_count(self, count: int) -> Sequence[Panel]:
        if count != len(self._panels):
            self.remove_children(self._panels)
            self._panels = [Panel() for _ in range(count)]
            self.styles.grid_size_columns = max(1, min(count, _MAX_PANEL_COLUMNS))
            self.mount_all(self._panels)
        return self._panels
