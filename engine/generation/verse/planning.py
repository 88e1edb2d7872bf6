"""Planning a piece: a stored pattern or a scheme, changed by the options of a request."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from math import ceil

import numpy as np

from engine.form import LinePlan, Pattern, Verse
from engine.form.patterns import (
    assign_rhymes,
    classify_lines,
    count_verse_lines,
    find_rhyme_pairs,
    list_stanzas,
)
from engine.generation.request import Constraints, Request
from engine.generation.verse.options import is_rhyme_disabled, parse_scheme
from engine.generation.verse.style import get_verse_style
from engine.model import Snapshot


def plan_piece(
    verse: Verse, constraints: Constraints, min_line_count: int, rng: np.random.Generator
) -> Pattern:
    """Choose a pattern, with at least `min_line_count` lines of verse if the corpus has one."""
    patterns = [item for item in verse.patterns if count_verse_lines(item) >= min_line_count]
    stored_pattern = patterns[rng.integers(len(patterns))] if patterns else ()
    if scheme := parse_scheme(constraints.rhyme):
        # The pattern supplies the lengths, from its longest stanza.
        stanza = max(list_stanzas(stored_pattern), key=len, default=[])
        counts = constraints.syllables or [stored_pattern[index].syllables for index in stanza]
        return _assign_syllables(scheme, counts, restarts_in_stanza=not constraints.syllables)
    if not stored_pattern:
        cycle_length = max(1, len(constraints.syllables))
        line_count = ceil(max(verse.line_count, min_line_count) / cycle_length) * cycle_length
        stored_pattern = (LinePlan("verse"),) * line_count
    return _apply_options(stored_pattern, constraints)


def list_labels(verse: Verse) -> set[str]:
    return {plan.text for pattern in verse.patterns for plan in pattern if plan.kind == "label"}


def infer_line_plans(snapshot: Snapshot, request: Request, text: str) -> Pattern:
    """Return a plan for each line of the piece `text`, for `generate_line`.

    The rhymes and lengths are those of `text`, unless the constraints of `request` set them.
    """
    style, lines = get_verse_style(snapshot, request), text.split("\n")
    pattern = classify_lines(lines, style.prosody, list_labels(style.verse))
    stanzas = [[lines[index] for index in indices] for indices in list_stanzas(pattern)]
    pattern = assign_rhymes(pattern, [find_rhyme_pairs(item, style.prosody) for item in stanzas])
    if scheme := parse_scheme(request.constraints.rhyme):
        rhymes = (plan.rhyme for plan in scheme if plan.is_in_stanza)
        pattern = tuple(
            plan._replace(rhyme=next(rhymes, 0)) if plan.is_in_stanza else plan for plan in pattern
        )
    return _apply_options(pattern, request.constraints)


def _apply_options(pattern: Pattern, constraints: Constraints) -> Pattern:
    if is_rhyme_disabled(constraints.rhyme):
        pattern = tuple(plan._replace(rhyme=0) for plan in pattern)
    if not constraints.syllables:
        return pattern
    plans = _assign_syllables(pattern, constraints.syllables, restarts_in_stanza=False)
    return tuple(  # a refrain cannot return in a position that has another length
        plan.to_verse()
        if plan.kind == "repeat" and plan.syllables != plans[plan.source].syllables
        else plan
        for plan in plans
    )


def _assign_syllables(pattern: Pattern, counts: Sequence[int], restarts_in_stanza: bool) -> Pattern:
    plans = list(pattern)
    remaining_counts: Iterator[int] = cycle(counts)
    for indices in list_stanzas(pattern):
        remaining_counts = cycle(counts) if restarts_in_stanza else remaining_counts
        for index in indices:
            plans[index] = plans[index]._replace(syllables=next(remaining_counts, 0))
    return tuple(plans)
