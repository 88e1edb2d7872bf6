"""The footer, which shows as many of the active key bindings as fit."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from textual.content import Content
from textual.widget import Widget

from tui.action_screen import ActionScreen, KeyHint
from tui.actions import GROUP_BY_ACTION

_GAP = "  "


def render_key_hint(hint: KeyHint) -> Content:
    """Render the key and label of `hint` as a clickable link to its action."""
    text = Content.assemble((hint.key, "bold $accent"), " ", hint.label)
    return text.stylize(f"@click=screen.do({hint.action.name!r})")


class KeyBar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    KeyBar { background: $surface; color: $foreground 85%; padding: 0 1; text-wrap: nowrap; }
    """

    def __init__(self) -> None:
        super().__init__(id="keys")
        self.auto_links = False
        self._hints: list[KeyHint] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._update_hints)

    def _update_hints(self, screen: object) -> None:
        if not (isinstance(screen, ActionScreen) and screen.is_active):
            return
        hints = sorted(
            _merge_adjacent_hints(filter(_is_footer_hint, screen.key_hints)),
            key=_get_priority,
        )
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def render(self) -> Content:
        free_width, visible = self.size.width + len(_GAP), []
        for hint in self._hints:
            if (hint_width := render_key_hint(hint).cell_length + len(_GAP)) <= free_width:
                free_width -= hint_width
                visible.append(hint)
        app_hints = [hint for hint in visible if GROUP_BY_ACTION[hint.action.name].scope == "app"]
        app_hints.sort(
            key=lambda hint: GROUP_BY_ACTION[hint.action.name].actions.index(hint.action)
        )
        left = Content(_GAP).join(
            render_key_hint(hint) for hint in visible if hint not in app_hints
        )
        right = Content(_GAP).join(map(render_key_hint, app_hints))
        return left.pad_right(self.size.width - left.cell_length - right.cell_length) + right


def _is_exit_hint(hint: KeyHint) -> bool:
    """Return True for Escape, or an otherwise hidden key that now ends a mode: "Stop writing"."""
    return hint.key == "esc" or (not hint.action.hint and hint.label != hint.action.label)


def _is_footer_hint(hint: KeyHint) -> bool:
    return hint.action.hint == "footer" or _is_exit_hint(hint)


def _get_priority(hint: KeyHint) -> int:
    """Return the sort key of `hint`. Lower values are allocated footer space first."""
    if hint.action.name in ("help", "quit", "next_stop") or _is_exit_hint(hint):
        return 0
    return ("focus", "app", "panes").index(GROUP_BY_ACTION[hint.action.name].scope) + 1


def _merge_adjacent_hints(hints: Iterable[KeyHint]) -> Iterator[KeyHint]:
    """Merge consecutive `hints` that have the same label into one, such as "↑↓ Temperature"."""
    for _, group in groupby(hints, key=lambda hint: hint.label):
        first, *rest = group
        other_keys = (hint.key.lstrip("^") for hint in rest)
        yield first._replace(
            key=first.key + "".join(f"/{name}" if name.isalnum() else name for name in other_keys)
        )
