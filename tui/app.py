"""The application and its two themes. It draws a first frame, then opens the three panes."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, override

from textual import events
from textual.app import App, ComposeResult, SystemCommand
from textual.await_complete import AwaitComplete
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import Screen
from textual.theme import Theme
from textual.widgets import Static

from engine.errors import UserError
from tui.action_screen import ActionScreen
from tui.actions import build_bindings, get_placeholder_key
from tui.input_queue import InputQueue
from tui.last_state import load_last_state, update_last_state
from tui.widgets.pane import Pane
from tui.workers import format_error, notify_user

if TYPE_CHECKING:
    from tui.main_screen import MainScreen

DARK_THEME = Theme(
    name="ink",
    primary="#82aaff",
    secondary="#6fd0c5",
    accent="#ffb86b",
    success="#9bd88f",
    warning="#f2cf73",
    error="#ff7d8a",
    foreground="#dde1ee",
    background="#151823",
    surface="#1d2130",
    panel="#2a3045",
    variables={"block-cursor-foreground": "#151823", "input-selection-background": "#82aaff 35%"},
)

LIGHT_THEME = Theme(
    name="paper",
    primary="#2a58b8",
    secondary="#0d7a70",
    accent="#b4530a",
    success="#2f7a2b",
    warning="#8d6500",
    error="#bb2740",
    foreground="#262a36",
    background="#fbf9f3",
    surface="#f1ede2",
    panel="#e2dccb",
    dark=False,
    variables={"block-cursor-foreground": "#fbf9f3", "input-selection-background": "#2a58b8 25%"},
)


class TextgenApp(App[None]):
    TITLE = "textgen-tui"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("app")
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (160, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012

    def __init__(
        self, paths: Sequence[str] = (), on_first_text: Callable[[], None] | None = None
    ) -> None:
        """Open with the sources `paths`. Call `on_first_text` once generated text is shown."""
        super().__init__()
        self._paths, self._on_first_text = paths, on_first_text
        self.key_overrides: Mapping[str, str] = {}
        self.main_screen: MainScreen | None = None
        self.exit_messages: list[str] = []  # printed after the app has closed
        self.input_queue = InputQueue(self)
        self.register_theme(DARK_THEME)
        self.register_theme(LIGHT_THEME)
        last_theme = load_last_state().theme
        self.theme = last_theme if last_theme in self.available_themes else DARK_THEME.name

    @override
    def compose(self) -> ComposeResult:
        """Yield empty panes. The real ones import NumPy and the engine, after the first frame."""
        yield Static(f" [b]{self.TITLE}[/]", id="title")
        yield Pane("Corpus", id="corpus")
        with Vertical(id="stage"):
            yield Pane("Training", id="training")
            yield Pane("Generator", id="generator")
        yield Static(" Opening…", id="keys")

    async def on_ready(self) -> None:
        from tui.main_screen import MainScreen
        from tui.preferences import Preferences, build_keymap, read_preferences

        try:
            preferences = read_preferences(self.available_themes)
        except UserError as error:
            preferences = Preferences()
            notify_user(self, f"{error} The default settings apply until it is fixed.", "error")
        self.key_overrides = build_keymap(preferences.keys)
        self.set_keymap(
            {name: keys or get_placeholder_key(name) for name, keys in self.key_overrides.items()}
        )
        if preferences.theme:
            self.theme = preferences.theme
        self.theme_changed_signal.subscribe(self, lambda theme: update_last_state(theme=theme.name))
        self.main_screen = MainScreen(self._paths, preferences, self._on_first_text)
        await self.push_screen(self.main_screen)

    async def on_event(self, event: events.Event) -> None:
        if self.input_queue.admit_event(event):
            await super().on_event(event)

    async def action_quit(self, can_prompt: bool = True) -> None:
        if self.main_screen:
            self.main_screen.save_and_quit(can_prompt)
        else:
            self.exit()

    @override
    def copy_to_clipboard(self, text: str) -> None:
        """Copy `text` through the terminal (OSC 52, which works over SSH) and the system."""
        import pyperclip

        def copy_to_system() -> None:
            with suppress(pyperclip.PyperclipException, OSError):  # a server has no clipboard
                pyperclip.copy(text)

        super().copy_to_clipboard(text)
        threading.Thread(target=copy_to_system, name="clipboard", daemon=True).start()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("help", "command_palette") or isinstance(self.screen, ActionScreen)

    @override
    async def run_action(self, *arguments: Any, **keywords: Any) -> bool:
        """Show an action's exception as a notification, so that it cannot end a run."""
        try:
            return await super().run_action(*arguments, **keywords)
        except Exception as error:
            notify_user(self, format_error(error), "error")
            return True

    @override
    def pop_screen(self) -> AwaitComplete:
        """Ignore a second dismissal of one dialog, which would otherwise close the panes."""
        return AwaitComplete() if self.screen.id in ("main", "tour") else super().pop_screen()

    def on_tour_screen_ended(self) -> None:
        if self.screen.id == "tour":
            super().pop_screen()

    @override
    def get_system_commands(self, screen: Screen[object]) -> Iterator[SystemCommand]:
        if isinstance(screen, ActionScreen):
            yield from screen.get_commands()

    def action_help(self) -> None:
        from tui.dialogs.help import build_help_dialog

        self.push_screen(build_help_dialog(self))

    def action_light_or_dark(self) -> None:
        self.theme = LIGHT_THEME.name if self.current_theme.dark else DARK_THEME.name
