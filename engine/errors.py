"""The exception that is shown to users, and functions that format its messages."""

import re
from collections.abc import Collection, Mapping

_PARAMETER_PATTERN = re.compile(r"`(([\w.]+)(?:='([^`]*)')?)`")


class UserError(Exception):
    """An error that the user can correct. The message names the cause and the remedy."""


def get_first_line(error: Exception) -> str:
    """Return the first line of the message of `error`, truncated to 200 characters."""
    return str(error).strip().partition("\n")[0][:200]


def suggest_name(name: str, known_names: Collection[str]) -> str:
    """Return a sentence with the closest of `known_names` to `name`, or else with all of them."""
    from difflib import get_close_matches  # imported lazily, to keep startup fast

    matches = get_close_matches(name, known_names, n=1)
    return f"Did you mean {matches[0]}?" if matches else f"They are {', '.join(known_names)}."


def replace_parameters(message: str, names: Mapping[str, str]) -> str:
    """Replace each parameter that `message` cites with an interface's flag or field in `names`.

    The engine's errors, warnings and advice cite a parameter or function in backticks, as Python
    spells it: `column`, or `layout='items'` with a value. A key of `names` is either a whole
    citation or a bare name, after which the value is appended. Other citations are unchanged.
    """

    def replace_match(match: re.Match[str]) -> str:
        citation, name, value = match.groups()
        if citation in names:
            return names[citation]
        return f"{names[name]} {value}" if name in names else match[0]

    return _PARAMETER_PATTERN.sub(replace_match, message)
