"""Parsing and validating the `rhyme` and `syllables` of a request."""

import re

from engine.errors import UserError
from engine.form import LinePlan, Pattern
from engine.form.records import MAX_SYLLABLES

NO_RHYME = "none"
_MAX_SCHEME_LINES = 200
_SCHEME = re.compile(r"[A-Za-z-]+(?: +[A-Za-z-]+)*")


def parse_scheme(scheme: str) -> Pattern:
    """Return the lines of `scheme`, or none for "" and "none". Their syllables are not set."""
    if not scheme or is_rhyme_disabled(scheme):
        return ()
    if not _SCHEME.fullmatch(scheme.strip()):
        raise UserError(
            "`rhyme` takes a letter for each line, - for a line that need not rhyme and a space "
            f'between stanzas, as in "ABAB -C-C"; or none. It was given {scheme!r}.'
        )
    letters = " ".join(scheme.upper().split())
    if len(letters) > _MAX_SCHEME_LINES:
        raise UserError(f"`rhyme` may have up to {_MAX_SCHEME_LINES} lines, not {len(letters)}.")
    return tuple(
        LinePlan("blank")
        if letter == " "
        else LinePlan("verse", rhyme=0 if letter == "-" else ord(letter) - ord("A") + 1)
        for letter in letters
    )


def is_rhyme_disabled(scheme: str) -> bool:
    return scheme.strip().lower() == NO_RHYME


def format_scheme(pattern: Pattern) -> str:
    """Return the scheme of the stanzas of `pattern`. The letters repeat after Z."""
    letters = (
        (chr(ord("A") + (plan.rhyme - 1) % 26) if plan.rhyme else "-") if plan.is_in_stanza else " "
        for plan in pattern
    )
    return " ".join("".join(letters).split())


def parse_syllables(text: str) -> tuple[int, ...]:
    """Parse counts such as "8,6". An empty `text` has none."""
    if not re.fullmatch(r"\s*(?:[0-9]{1,9}\s*(?:,\s*[0-9]{1,9}\s*)*)?", text):
        raise UserError(f"`syllables` takes numbers with commas, such as 8 or 8,6, not {text!r}.")
    counts = tuple(map(int, text.replace(",", " ").split()))
    validate_syllables(counts)
    return counts


def validate_syllables(counts: tuple[int, ...]) -> None:
    for count in counts:
        if not 1 <= count <= MAX_SYLLABLES:
            raise UserError(f"`syllables` must be from 1 to {MAX_SYLLABLES}, not {count}.")
