"""A titled frame that shows its key bindings on the bottom border."""

from textual.containers import Vertical
from textual.content import Content

from engine.sanitize import strip_control_characters
from tui.action_screen import ActionProvider, ActionScreen
from tui.actions import GROUP_BY_ACTION
from tui.widgets.key_bar import render_key_hint


class Pane(ActionProvider, Vertical):
    DEFAULT_CSS = """
    Pane {
        border: round $foreground 25%;
        border-title-color: $foreground 75%;
        border-subtitle-color: $foreground 75%;
        padding: 0 1;

        &:focus-within {
            border: round $primary;
            border-title-color: $primary;
            border-title-style: bold;
        }
    }
    """

    def __init__(self, title: str, id: str, action_group: str = "") -> None:
        """Create a pane. `action_group` is the title of the actions shown on the border."""
        super().__init__(id=id, classes="pane")
        self._title = self.border_title = title
        self._action_group = action_group

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._show_keys)

    def on_resize(self) -> None:
        self._show_keys(self.screen)

    def set_title_suffix(self, suffix: str) -> None:
        """Show `suffix` after the pane's title, or the title alone if it is empty."""
        title = Content(
            f"{self._title} · {strip_control_characters(suffix)}" if suffix else self._title
        )
        if title.markup != self.border_title:
            self.border_title = title

    def _show_keys(self, screen: object) -> None:
        if isinstance(screen, ActionScreen):
            hints = [
                render_key_hint(hint)
                for hint in screen.key_hints
                if hint.action.hint == "border"
                and GROUP_BY_ACTION[hint.action.name].title == self._action_group
            ]
            # Prefer wide gaps; otherwise use narrow gaps and as many hints as fit.
            variants = [Content("  ").join(hints)]
            variants += [Content(" ").join(hints[:count]) for count in range(len(hints), -1, -1)]
            keys = next(
                variant
                for variant in variants
                if variant.cell_length <= max(0, self.size.width - 2)
            )
            if keys.markup != self.border_subtitle:
                self.border_subtitle = keys
