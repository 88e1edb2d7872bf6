"""A screen that dispatches each action of `tui.actions` to the widget that provides it."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, override

from textual.app import SystemCommand
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen

from tui.actions import ACTIONS, GROUP_BY_ACTION, REPLACEMENT_ACTIONS, Action

ActionStates = Mapping[str, bool | str]  # by name: False (disabled), True, or another label

_KEY_NAMES = {"escape": "esc", "enter": "enter", "pageup": "pgup", "pagedown": "pgdn"}


class ActionProvider:
    """A widget whose actions are enabled or labelled according to its state."""

    def get_action_states(self) -> ActionStates:
        """Return the state of each action. An omitted one is enabled."""
        return {}


class KeyHint(NamedTuple):
    action: Action
    key: str
    label: str


class ActionScreen(Screen[None]):
    PROVIDER_IDS: ClassVar[
        tuple[str, ...]
    ] = ()  # of the groups whose actions the screen implements

    def get_action_provider(self, name: str) -> DOMNode | None:
        provider_id = GROUP_BY_ACTION[name].provider_id
        if provider_id in ("app", self.id, *self.PROVIDER_IDS):
            return self.app if provider_id == "app" else self
        return self.query_one_optional(f"#{provider_id}")

    def _is_replaced(self, name: str) -> bool:
        """Return whether an action that replaces `name` has the focus in its provider."""
        return any(
            action.replaces == name and self._has_focus(action.name)
            for action in REPLACEMENT_ACTIONS
        )

    def _has_focus(self, name: str) -> bool:
        """Return whether the focus is inside the provider of the action `name`."""
        return (
            self.focused is not None
            and self.get_action_provider(name) in self.focused.ancestors_with_self
        )

    def get_action_label(self, name: str) -> str | None:
        """Return the current label of the action `name`, or None if it is disabled."""
        if self._is_replaced(name):
            return None
        provider = self.get_action_provider(name)
        state = (
            provider.get_action_states().get(name, True)
            if isinstance(provider, ActionProvider)
            else provider is not None
        )
        return ACTIONS[name].label if state is True else state or None

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Consume the key of a disabled pane action too, or an editor would act on it."""
        if action != "do":
            return True
        name = str(parameters[0])
        is_consumed = GROUP_BY_ACTION[name].scope == "panes" and not ACTIONS[name].low_priority
        is_enabled = self.get_action_label(name) is not None
        return is_enabled or (is_consumed and not self._is_replaced(name))

    async def action_do(self, name: str) -> None:
        """Run the action `name` on its provider. Every binding and link calls this."""
        # A key can arrive after a dialog has opened.
        if self.is_active and self.get_action_label(name):
            await self.app.run_action(name, self.get_action_provider(name))

    @override
    def refresh_bindings(self) -> None:
        vars(self).pop("key_hints", None)
        super().refresh_bindings()

    @cached_property
    def key_hints(self) -> list[KeyHint]:
        """The hints for the footer and every pane, computed once after each `refresh_bindings`."""
        return list(self.get_key_hints())

    def get_key_hints(self) -> Iterator[KeyHint]:
        """Yield a hint for each enabled action with an active key, in the order of `ACTIONS`."""
        active_keys = {(active.binding.id, key) for key, active in self.active_bindings.items()}
        for name, action in ACTIONS.items():
            keys = [key for key in get_action_keys(self, name) if (name, key) in active_keys]
            if keys and (label := self.get_action_label(name)):
                yield KeyHint(action, format_key_name(keys[0]), label)

    def get_commands(self) -> Iterator[SystemCommand]:
        """Yield a palette command for each enabled action."""
        reachable = {hint.action.name for hint in self.get_key_hints()}
        reachable |= set(filter(self._has_focus, ACTIONS))  # for actions without a key
        for name, action in ACTIONS.items():
            label = self.get_action_label(name)
            if label and (name in reachable or GROUP_BY_ACTION[name].scope != "focus"):
                if sum(other.label == label for other in GROUP_BY_ACTION[name].actions) > 1:
                    label = name.replace("_", " ").capitalize()
                key = "".join(
                    f"  ({format_key_name(key)})" for key in get_action_keys(self, name)[:1]
                )
                yield SystemCommand(label, action.description + key, partial(self.action_do, name))


def get_action_keys(node: DOMNode, name: str) -> list[str]:
    """Return the keys of the action `name`, with the settings file's overrides applied."""
    key_overrides: Mapping[str, str] = getattr(node.app, "key_overrides", {})
    return [key for key in key_overrides.get(name, ACTIONS[name].key).split(",") if key]


def format_key_name(key: str) -> str:
    """Format `key` for display: ^t for ctrl+t, ↑ for up, F1 for f1."""
    modifiers, plus, last = key.rpartition("+")
    last = last.upper() if last[1:].isdecimal() else _KEY_NAMES.get(last) or format_key(last)
    return (modifiers + plus).replace("ctrl+", "^") + last


def format_action_key(node: DOMNode, name: str) -> str:
    """Return the first key of the action `name` for display, or its label if it has none."""
    return next(map(format_key_name, get_action_keys(node, name)), f"“{ACTIONS[name].label}”")
