"""Find the header of a grid, if it has one, under any titles."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from engine.corpus.tables.cells import is_text
from engine.corpus.tables.names import Role, get_roles, is_usual_header
from engine.corpus.text import compute_fraction

Row = list[str]

MAX_TITLE_ROW_COUNT = 12
_MAX_WIDE_TITLE_COUNT = 3  # rows as wide as the table; further down, a usual name is only text
_MAX_NAME_WORD_COUNT = 2
_OTHER_USUAL_NAMES = ("word", "words", "question", "prompt")  # too ambiguous to identify a table
_CONTENT_ROLES = {Role.BODY, Role.SPEAKER, Role.FIELD}


class HeaderPosition(NamedTuple):
    row_index: int  # of the table's first row; the rows above it are titles
    is_header: bool
    warning: str = ""  # set if that row could be either a header or text


def find_header(rows: Sequence[Row], requested: Sequence[str], title: str) -> HeaderPosition:
    """Locate the header: a row with a known name, or one that differs from the rows below it.

    A name is known if it is a usual one, is among `requested`, or is the table's `title`.
    """
    names = {
        *_OTHER_USUAL_NAMES,
        *(name.strip().lower() for name in requested if not name.isdecimal()),
    }

    def is_known(cell: str) -> bool:
        return is_usual_header(cell) or cell.lower() in names

    widths = [max(index for index, cell in enumerate(row) if cell) for row in rows]
    usual_width = Counter(widths).most_common(1)[0][0]
    wide_indices = (index for index, width in enumerate(widths) if width >= usual_width)
    start = index if (index := next(wide_indices)) < MAX_TITLE_ROW_COUNT else 0
    for index, row in enumerate(rows[start : start + _MAX_WIDE_TITLE_COUNT + 1], start):
        content_names = [
            cell for cell in row if "." not in cell and get_roles(cell) & _CONTENT_ROLES
        ]
        if any(map(is_known, row)) or len(content_names) > 1:
            return HeaderPosition(index, True)
        if all(row) and " " not in row[0]:  # a title is a phrase, or leaves cells empty
            break
    if not all(rows[start][1:]) and _differs_from_body(rows[start + 1 :]) and all(rows[start + 1]):
        start += 1  # skip merged cells above the header
    row = rows[start]
    quoted, words = repr(", ".join(row)[:40]), re.split("[ _]", row[0])
    if len(row) == 1:
        is_title = row[0].lower().removesuffix("s") == title.lower().removesuffix("s")
        if is_title or (len(words) <= _MAX_NAME_WORD_COUNT and is_known(words[-1])):
            return HeaderPosition(start, True)
        warning = (
            f"seems to have no heading, so {quoted} is read as text. If not, name it with `column`."
        )
        return HeaderPosition(start, False, "" if requested else warning)
    if _differs_from_body(rows[start:]):
        return HeaderPosition(start, True)
    are_short = all(len(cell.split()) <= _MAX_NAME_WORD_COUNT for cell in row)
    if are_short and _are_labels(rows[start:]) and not any(map(str.isdecimal, requested)):
        warning = (
            f"may have no header, but {quoted} is read as one. "
            "If that row is text, give `column` a number."
        )
        return HeaderPosition(start, True, warning)
    return HeaderPosition(start, False)


def _list_columns(rows: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Return each non-empty cell of the first row, with the non-empty cells below it."""
    body = [row for row in rows if row != rows[0]]
    return [
        (label, [row[index] for row in body if any(row[index : index + 1])])
        for index, label in enumerate(rows[0] if rows else [])
        if label
    ]


def _are_labels(rows: Sequence[Row]) -> bool:
    """Return True if the first row has no numbers, and no value that recurs below it."""
    return all(is_text(label) and label not in cells for label, cells in _list_columns(rows))


def _differs_from_body(rows: Sequence[Row]) -> bool:
    """Return True if the first row is labels, one of them above numbers, dates or longer text."""
    return _are_labels(rows) and any(
        compute_fraction(map(is_text, cells)) < 0.5
        or (3 * len(label) < median(map(len, cells)) and not label.endswith((".", "!")))
        for label, cells in _list_columns(rows)
        if cells
    )
