"""Reducing one piece of verse to its pattern: titles, labels, refrains, syllables and rhymes."""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import combinations, groupby

from engine.form.records import LinePlan, Pattern
from engine.language.prosody import Prosody
from engine.language.words import normalize_line

RhymePairs = frozenset[tuple[int, int]]  # of line indices within a stanza

_MAX_RHYME_DISTANCE = 4  # lines
_BRACKETED_LINE = re.compile(r"\s*\[[^\]]*\]\s*")


def is_label(line: str, labels: Container[str]) -> bool:
    """Return True if `line` is not verse: it is in `labels`, in brackets, or without words."""
    return line.strip() in labels or not normalize_line(_BRACKETED_LINE.sub("", line))


def has_title(lines: Sequence[str], labels: Container[str]) -> bool:
    """Return True if the first of `lines` stands alone above the others."""
    return len(lines) > 2 and not lines[1].strip() and not is_label(lines[0], labels)


def classify_lines(lines: Sequence[str], prosody: Prosody, labels: Container[str]) -> Pattern:
    """Return the pattern of `lines`, without rhymes."""
    plans: list[LinePlan] = []
    first_indices: dict[str, int] = {}
    for index, line in enumerate(lines):
        if not line.strip():
            plans.append(LinePlan("blank"))
        elif is_label(line, labels):
            plans.append(LinePlan("label", text=line.strip()))
        elif index == 0 and has_title(lines, labels):
            plans.append(LinePlan("title"))
        else:
            source = first_indices.setdefault(normalize_line(line), index)
            plan = LinePlan("verse", prosody.count_syllables(line))
            plans.append(plan if source == index else plan._replace(kind="repeat", source=source))
    return tuple(plans)


def list_stanzas(pattern: Pattern) -> list[list[int]]:
    """Return the line indices of each stanza."""
    groups = groupby(range(len(pattern)), lambda index: pattern[index].is_in_stanza)
    return [list(indices) for is_stanza, indices in groups if is_stanza]


def count_verse_lines(pattern: Pattern) -> int:
    return sum(plan.is_in_stanza for plan in pattern)


def find_rhyme_pairs(stanza: Sequence[str], prosody: Prosody) -> RhymePairs:
    return frozenset(
        (first, second)
        for first, second in combinations(range(len(stanza)), 2)
        if second - first <= _MAX_RHYME_DISTANCE
        and prosody.are_rhyming(stanza[first], stanza[second])
    )


def assign_rhymes(pattern: Pattern, stanza_pairs: Iterable[RhymePairs]) -> Pattern:
    """Give the lines that `stanza_pairs` connect the same rhyme number, in order of first use."""
    plans, rhyme_count = list(pattern), 0
    for indices, pairs in zip(list_stanzas(pattern), stanza_pairs, strict=True):
        for first, second in sorted((indices[first], indices[second]) for first, second in pairs):
            if not (rhyme := plans[first].rhyme or plans[second].rhyme):
                rhyme = rhyme_count = rhyme_count + 1
            for index in (first, second):
                plans[index] = plans[index]._replace(rhyme=rhyme)
    return tuple(plans)
