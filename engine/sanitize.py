"""Removing control characters, and with them escape sequences, from untrusted text."""

import re

# Matches a complete CSI sequence (colours, cursor movement), a control character, which is all that
# makes any other sequence harmful, or a lone surrogate, which cannot be encoded.
_CONTROL_PATTERN = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def strip_control_characters(text: str) -> str:
    """Return `text` without control characters, except for line feeds and tabs."""
    return _CONTROL_PATTERN.sub("", text)


def normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def sanitize_label(name: str) -> str:
    """Return the untrusted `name` on one line, without control characters."""
    return " ".join(strip_control_characters(name).split())
