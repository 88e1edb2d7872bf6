"""Formatting numbers and command lines, for the app and the commands."""

import re
import shlex
import sys
from collections.abc import Sequence


def format_elapsed(seconds: float) -> str:
    """Format `seconds` like 0:23, 12:05 or 1:02:03."""
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def format_duration(seconds: float) -> str:
    """Format `seconds` like 30 seconds, 1 minute or 2.5 hours."""
    for unit, unit_seconds, min_amount in (
        ("day", 86_400, 2),
        ("hour", 3600, 1),
        ("minute", 60, 1),
    ):
        if (amount := seconds / unit_seconds) >= min_amount:
            return format_count(round(amount, 1 if amount < 10 else None), unit)
    return format_count(max(1, round(seconds)), "second")


def format_size(byte_count: int) -> str:
    """Format `byte_count` like 812 B, 70 KB or 1.1 MB."""
    return _format_with_prefix(byte_count, (" B", " KB", " MB", " GB"))


def format_compact(count: float) -> str:
    """Format `count` like 950, 190k or 2.2M."""
    return _format_with_prefix(count, ("", "k", "M", "G"))


def format_count(count: float, noun: str) -> str:
    """Format `count` and `noun` like 1 text or 1,200 texts."""
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def format_perplexity(perplexity: float) -> str:
    """Format `perplexity` like 3.62, 48.1 or 1,204."""
    if perplexity >= 1e6:
        return f"{perplexity:.0e}"
    return f"{perplexity:,.{2 if perplexity < 10 else 1 if perplexity < 1000 else 0}f}"


def join_fields(*fields: object) -> str:
    """Join the truthy `fields` with middle dots."""
    return " · ".join(str(field) for field in fields if field)


def format_command_line(arguments: Sequence[str]) -> str:
    """Join and quote `arguments` for this platform's shell."""
    return " ".join(map(_quote_for_windows if sys.platform == "win32" else shlex.quote, arguments))


def _quote_for_windows(argument: str) -> str:
    """Use double quotes, which cmd and PowerShell accept, or else PowerShell's single quotes."""
    if re.fullmatch(r"[\w\\/:.=+-]+", argument):
        return argument
    if not re.search(r'["“”„$`%\n]|\\$', argument):
        return f'"{argument}"'
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", argument) + "'"


def _format_with_prefix(amount: float, units: tuple[str, ...]) -> str:
    power = 0
    while amount >= 999.5 and power < len(units) - 1:
        amount, power = amount / 1000, power + 1
    return f"{amount:.{1 if power and amount < 9.95 else 0}f}{units[power]}"
