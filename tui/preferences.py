"""Reading the settings file. An invalid value is reported with its line number."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from textual.keys import Keys

from engine.errors import UserError, suggest_name
from engine.files import get_settings_path
from engine.training import DeviceChoice, parse_duration
from tui.actions import ACTIONS, GROUP_BY_ACTION

_NAMED_KEYS = {key.value for key in Keys}
# Action groups in which a plain letter may be bound.
_GROUPS_WITHOUT_TEXT_INPUT = (
    "Library",
    "Comparing runs",
    "Corpus tree",
    "Chart",
    "Items",
    "Inside",
)
_CHORD = re.compile(r"((ctrl|alt|shift|super)\+)+(\w|f\d\d?|up|down|left|right|space|enter)")


@dataclass(frozen=True)
class Preferences:
    theme: str = ""  # empty: the one that was used last
    time: str = "1m"  # the default time budget of a run
    temperature: Annotated[float, msgspec.Meta(ge=0, le=2)] = 0.8
    device: DeviceChoice = "auto"
    keys: dict[str, str] = field(default_factory=dict)  # by the action's name


def read_preferences(themes: Collection[str]) -> Preferences:
    path = get_settings_path()
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except FileNotFoundError:
        return Preferences()
    except (OSError, ValueError) as error:  # TOML's own messages name the line
        raise UserError(f"{path}: {error}.") from error
    for name, message in _find_errors(table, themes):
        match = re.search(rf"(?m)^[^#\n]*?\b{re.escape(name)}\b[\"']?\s*[=.\]]", text)
        line_number = text.count("\n", 0, match.start() if match else 0) + 1
        raise UserError(f"{path}, line {line_number}: {message}")
    return msgspec.convert(table, Preferences)


def _find_errors(table: dict[str, Any], themes: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and an error message for each invalid setting in `table`."""
    for name, value in table.items():
        if name not in Preferences.__annotations__:
            yield name, _format_unknown_name("setting", name, Preferences.__annotations__)
        elif name == "keys" and isinstance(value, dict):
            yield from _find_key_errors(value)
        else:
            try:
                parse_duration(msgspec.convert({name: value}, Preferences).time)
            except (msgspec.ValidationError, UserError) as error:
                reason = str(error).partition(" - at ")[0].replace("`", "").removesuffix(".")
                yield name, f"{name} cannot be {value!r}. {reason}."
            if name == "theme" and value not in themes:
                yield name, _format_unknown_name("theme", value, themes)


def _find_key_errors(key_overrides: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, keys in key_overrides.items():
        if name not in ACTIONS:
            yield name, _format_unknown_name("action", name, ACTIONS)
            continue
        for key in str(keys).split(","):
            is_letter = isinstance(keys, str) and len(key) == 1 and key.isalnum()
            if not (is_letter or key in _NAMED_KEYS or _CHORD.fullmatch(key)):
                yield name, f"{key!r} is not a key. Write it like ctrl+t, f5 or alt+x."
            has_text_input = GROUP_BY_ACTION[name].title not in _GROUPS_WITHOUT_TEXT_INPUT
            if has_text_input and (is_letter or key == "space"):
                yield name, f"{key!r} is needed for typing. Add ctrl+ or alt+, or use an F key."
            for other, other_keys in key_overrides.items():
                if (
                    other in ACTIONS
                    and key in str(other_keys).split(",")
                    and _are_active_together(name, other)
                ):
                    yield name, f"{key} is the key of {other} too. Give one of them another."


def build_keymap(key_overrides: Mapping[str, str]) -> dict[str, str]:
    """Return `key_overrides`, plus each default binding without the keys that they take.

    A default that a later release adds can therefore never conflict with an existing file.
    """
    remaining_defaults = {}
    for name, action in ACTIONS.items():
        other_keys = ",".join(
            keys for other, keys in key_overrides.items() if _are_active_together(name, other)
        ).split(",")
        keys = ",".join(key for key in action.key.split(",") if key not in other_keys)
        if keys != action.key:
            remaining_defaults[name] = keys
    return {**remaining_defaults, **key_overrides}


def _are_active_together(name: str, other: str) -> bool:
    """Return whether two actions can be active together, and so cannot share a key."""
    first, second = GROUP_BY_ACTION[name], GROUP_BY_ACTION[other]
    scopes = {first.scope, second.scope}
    overlap = "app" in scopes or scopes == {"panes"} or first.provider_id == second.provider_id
    return overlap and name != other


def _format_unknown_name(kind: str, name: str, known: Collection[str]) -> str:
    return f"there is no {kind} called {name!r}. {suggest_name(name, known)}"
