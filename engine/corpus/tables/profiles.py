"""Measure the columns of a table, for the inference of their roles."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from engine.corpus.context import RemovalLog
from engine.corpus.privacy.contacts import find_contacts
from engine.corpus.structure.turns import are_alternating_speakers
from engine.corpus.tables.cells import are_multiline, are_phrases, is_text, strip_markup
from engine.corpus.tables.names import Role, get_roles
from engine.corpus.text import compute_fraction

_SAMPLE_SIZE = 300  # cells from all through a column, for the measures of their content
_HEAD_SIZE = 20_000  # consecutive cells, for the measures of their recurrence
_MAX_LIST_ITEM_LENGTH = 300  # characters; a little more than a post
_MAX_CATEGORY_LENGTH = 100  # characters


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    roles: frozenset[Role]  # that its name suggests
    text_size: int  # characters, approximately, with a recurring value counted once
    mean_length: float  # characters per non-empty cell
    has_paragraphs: bool
    is_multiline: bool
    has_phrases: bool
    has_contacts: bool  # speakers named by a phone number or a mail address
    is_integer: bool
    is_constant: bool
    is_unique: bool  # over half of the values are distinct
    is_category: bool  # short values that recur
    is_alternating: bool  # as the speakers of a conversation do
    is_descending: bool  # as times
    group_count: int  # distinct values, with an empty cell taking the value above it
    mean_group_size: float  # rows
    has_contiguous_groups: bool


def profile_column(name: str, cells: Sequence[str]) -> ColumnProfile:
    stride, head, roles = len(cells) // _SAMPLE_SIZE + 1, cells[:_HEAD_SIZE], get_roles(name)
    sample = [cell for cell in strip_markup(cells[::stride], RemovalLog(name)) if cell]
    texts, lengths = [*filter(is_text, sample)], [*map(len, sample)]
    distinct_count, keys = len(set(head)), fill_down(head)
    group_count = len(set(keys))
    return ColumnProfile(
        name=name,
        roles=roles,
        text_size=sum(map(len, set(texts))) * stride if 2 * len(texts) > len(sample) else 0,
        mean_length=sum(lengths) / max(1, len(lengths)),
        has_paragraphs=compute_fraction(length > _MAX_LIST_ITEM_LENGTH for length in lengths) > 0.2,
        is_multiline=are_multiline(sample),
        has_phrases=are_phrases(sample),
        has_contacts=Role.SPEAKER in roles and any(map(find_contacts, sample)),
        is_integer=all(map(str.isdecimal, cells)),
        is_constant=distinct_count == 1,
        is_unique=2 * distinct_count > len(head) - head.count(""),
        is_category=2 <= distinct_count <= max(2, len(head) / 2)
        and max(lengths, default=0) <= _MAX_CATEGORY_LENGTH,
        is_alternating=are_alternating_speakers([*filter(None, head)]),
        is_descending=Role.TIME in roles and _are_descending_times(sample),
        group_count=group_count,
        mean_group_size=len(keys) / max(1, group_count),
        has_contiguous_groups=sum(1 for _ in groupby(keys)) <= 1.2 * group_count,
    )


def fill_down(values: Iterable[str]) -> list[str]:
    """Replace each empty value with the one above it, which is how merged cells are saved."""
    previous = ""
    return [previous := value or previous for value in values]


def _are_descending_times(times: Sequence[str]) -> bool:
    """Return True if `times` descend, in the order of day and month that makes them monotonic."""
    fields = [[*map(int, re.findall(r"\d{1,18}", time))] for time in times]
    is_year_first = all(numbers and numbers[0] > 31 for numbers in fields)
    ascending_fractions = []
    for order in [(0, 1, 2)] if is_year_first else [(2, 0, 1), (2, 1, 0)]:
        keys = [[row[index] for index in order if index < len(row)] + row[3:] for row in fields]
        steps = [earlier < later for earlier, later in pairwise(keys) if earlier != later]
        ascending_fractions.append(compute_fraction(steps) if steps else 1.0)
    return min(ascending_fractions) <= min(0.15, 1 - max(ascending_fractions) + 1e-9)
