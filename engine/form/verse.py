"""Measuring the verse of a corpus: the patterns of its typical pieces, and its metre."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from math import ceil
from statistics import fmean, median, median_low
from typing import NamedTuple

import numpy as np

from engine.corpus.text import is_sentence_complete
from engine.form.patterns import (
    RhymePairs,
    assign_rhymes,
    classify_lines,
    count_verse_lines,
    find_rhyme_pairs,
    is_label,
    list_stanzas,
)
from engine.form.records import (
    MAX_PATTERN_LINES,
    MAX_REPEATED_FRACTION,
    MAX_SYLLABLES,
    Pattern,
    Verse,
)
from engine.language.prosody import Prosody
from engine.language.rhyming_dictionary import MIN_LINE_END_FRACTION
from engine.language.words import get_last_word, split_words

_MAX_MEASURED_ITEMS = 200
_MAX_PATTERN_COUNT = 100
_MAX_VERSE_SYLLABLES = 20  # longer lines are prose
_MIN_COUNTABLE_FRACTION = 0.8  # of the lines; the others have no vowel that is known
_MAX_LABEL_WORDS = 2
_MIN_LABEL_FRACTION = 0.1  # of the items
_MIN_STANZA_COUNT = 8  # of one length, to establish a convention
# Of those stanzas, which share a rhyme pair or a line length. It is low because, by the CMU
# dictionary, only 74% of the pairs in Shakespeare's sonnets rhyme.
_MIN_CONVENTIONAL_FRACTION = 0.5
_MIN_RHYMING_FRACTION = 0.3  # of the lines; about 0.1 rhyme by chance
_MIN_REFRAIN_FRACTION = 0.1  # of the lines, which repeat an earlier one
_MIN_REGULAR_FRACTION = 0.85  # of the lines, which are within one syllable of the median
_MIN_METRICAL_FRACTION = 0.75  # of the stresses, which fall on indices of one parity
_MIN_SENTENCE_END_FRACTION = 0.7  # of the stanzas
_MIN_FIXED_FORM_FRACTION = 0.75  # of the items, which have the same pattern
_OUTLIER_QUANTILE = 0.1


class _Stanza(NamedTuple):
    lines: list[str]
    syllables: list[int]
    rhyme_pairs: RhymePairs


class _Convention(NamedTuple):
    """What the stanzas of one length have in common."""

    rhyme_pairs: RhymePairs
    syllables: list[int] | None  # the median of each line; None if the stanzas are irregular


def measure_verse(items: Sequence[str], word_counts: Counter[str], language: str) -> Verse | None:
    """Measure `items`. Return None if the syllables of their script cannot be counted."""
    prosody = Prosody(language)
    pieces = [item.strip("\n").split("\n") for item in _select_evenly(items, _MAX_MEASURED_ITEMS)]
    labels = _find_labels(pieces)
    pieces = [_remove_unique_labels(lines, labels)[:MAX_PATTERN_LINES] for lines in pieces]
    patterns = [classify_lines(lines, prosody, labels) for lines in pieces]
    piece_stanzas = [
        *map(partial(_measure_stanzas, prosody=prosody), pieces, patterns, strict=True)
    ]
    stanzas = list(chain.from_iterable(piece_stanzas))
    counts = [count for stanza in stanzas for count in stanza.syllables]
    if not counts or fmean(map(bool, counts)) < _MIN_COUNTABLE_FRACTION:
        return None
    conventions = _find_conventions(stanzas)
    patterns = [
        _normalize_pattern(pattern, item_stanzas, conventions)
        for pattern, item_stanzas in zip(patterns, piece_stanzas, strict=True)
        if item_stanzas
    ]
    regular_lengths = {length for length, (_, medians) in conventions.items() if medians}
    is_regular = (
        fmean(len(stanza.lines) in regular_lengths for stanza in stanzas) >= _MIN_REGULAR_FRACTION
    )
    min_count, max_count = np.quantile(counts, (0.1, 0.9), method="nearest").tolist()
    lines = [line for stanza in stanzas for line in stanza.lines]
    stress_parity = _find_stress_parity(lines, prosody)
    sentence_end_fraction = fmean(is_sentence_complete(stanza.lines[-1]) for stanza in stanzas)
    return Verse(
        _select_patterns(patterns, is_regular) if max_count <= _MAX_VERSE_SYLLABLES else (),
        median_low(map(count_verse_lines, patterns)),
        (min(max(1, min_count), _MAX_VERSE_SYLLABLES), min(max_count, MAX_SYLLABLES)),
        syllable_tolerance=0 if is_regular or stress_parity is not None else 1,
        stress_parity=stress_parity,
        ends_sentences=sentence_end_fraction >= _MIN_SENTENCE_END_FRACTION,
        has_stanzas=any(plan.kind == "blank" for pattern in patterns for plan in pattern),
        end_words=_list_end_words(lines, word_counts),
    )


def _select_evenly[T](values: Sequence[T], max_count: int) -> Sequence[T]:
    return values[:: ceil(len(values) / max_count) or 1]


def _find_labels(pieces: Sequence[list[str]]) -> set[str]:
    """Return the lines such as "[Chorus]" or "Refrain:" that several of `pieces` have."""
    piece_counts = Counter(line for lines in pieces for line in set(map(str.strip, lines)))
    min_count = max(3, _MIN_LABEL_FRACTION * len(pieces))
    return {
        line
        for line, count in piece_counts.items()
        if (count > 1 and is_label(line, ()))
        or (count >= min_count and len(line.split()) <= _MAX_LABEL_WORDS)
    }


def _remove_unique_labels(lines: list[str], labels: set[str]) -> list[str]:
    """Remove the labels that only this piece has, because a pattern stores a label's text."""
    return [line for line in lines if line.strip() in {"", *labels} or not is_label(line, ())]


def _measure_stanzas(lines: list[str], pattern: Pattern, prosody: Prosody) -> list[_Stanza]:
    stanzas = []
    for indices in list_stanzas(pattern):
        stanza_lines = [lines[index] for index in indices]
        syllables = [pattern[index].syllables for index in indices]
        stanzas.append(_Stanza(stanza_lines, syllables, find_rhyme_pairs(stanza_lines, prosody)))
    return stanzas


def _group_by_length(stanzas: Sequence[_Stanza]) -> dict[int, list[_Stanza]]:
    groups = defaultdict(list)
    for stanza in stanzas:
        groups[len(stanza.lines)].append(stanza)
    return groups


def _compute_median_syllables(stanzas: Sequence[_Stanza]) -> list[int]:
    return [*map(median_low, zip(*(stanza.syllables for stanza in stanzas), strict=True))]


def _find_conventions(stanzas: Sequence[_Stanza]) -> dict[int, _Convention]:
    """Return the convention of each stanza length that is frequent."""
    conventions = {}
    for length, group in _group_by_length(stanzas).items():
        if len(group) >= _MIN_STANZA_COUNT:
            pair_counts = Counter(pair for stanza in group for pair in stanza.rhyme_pairs)
            min_count = _MIN_CONVENTIONAL_FRACTION * len(group)
            medians = _compute_median_syllables(group)
            deviations = np.array([stanza.syllables for stanza in group]) - medians
            near_fraction = (abs(deviations) <= 1).mean()
            exact_fraction = (deviations == 0).mean(axis=0).min()  # of the least regular line
            is_regular = (
                near_fraction >= _MIN_REGULAR_FRACTION
                and exact_fraction >= _MIN_CONVENTIONAL_FRACTION
            )
            conventions[length] = _Convention(
                frozenset(pair for pair, count in pair_counts.items() if count >= min_count),
                medians if is_regular else None,
            )
    return conventions


def _normalize_pattern(
    pattern: Pattern, stanzas: Sequence[_Stanza], conventions: dict[int, _Convention]
) -> Pattern:
    """Add the rhymes to `pattern`, and correct the errors of measurement by `conventions`.

    The dictionary misses old and near rhymes, and counts the syllables that a poet elides.
    """
    plans, stanza_pairs, groups = list(pattern), [], _group_by_length(stanzas)
    for indices, stanza in zip(list_stanzas(pattern), stanzas, strict=True):
        pairs, syllables = conventions.get(len(indices), (frozenset(), None))
        other_pairs = stanza.rhyme_pairs - pairs
        is_conventional = len(other_pairs) < max(1, len(stanza.rhyme_pairs & pairs))
        stanza_pairs.append(pairs if is_conventional else stanza.rhyme_pairs)
        medians = syllables or _compute_median_syllables(groups[len(indices)])
        for index, count, median_count in zip(indices, stanza.syllables, medians, strict=True):
            count = median_count if syllables or abs(count - median_count) <= 1 else count
            plans[index] = plans[index]._replace(syllables=min(count, MAX_SYLLABLES))
    return assign_rhymes(tuple(plans), stanza_pairs)


def _measure_rhyming_fraction(pattern: Pattern) -> float:
    return fmean(plan.rhyme > 0 for plan in pattern if plan.kind == "verse")


def _measure_repeated_fraction(pattern: Pattern) -> float:
    return fmean(plan.kind == "repeat" for plan in pattern if plan.is_in_stanza)


def _select_patterns(patterns: list[Pattern], is_regular: bool) -> tuple[Pattern, ...]:
    """Return the typical `patterns`, or none if they have no rhyme, refrain or metre."""
    rhyming_fraction = median(map(_measure_rhyming_fraction, patterns))
    if rhyming_fraction >= _MIN_RHYMING_FRACTION:
        min_fraction = rhyming_fraction / 2
        patterns = [item for item in patterns if _measure_rhyming_fraction(item) >= min_fraction]
    elif is_regular or fmean(map(_measure_repeated_fraction, patterns)) >= _MIN_REFRAIN_FRACTION:
        patterns = [tuple(plan._replace(rhyme=0) for plan in pattern) for pattern in patterns]
    else:
        return ()
    [(commonest_pattern, count)] = Counter(patterns).most_common(1)
    if count >= _MIN_FIXED_FORM_FRACTION * len(patterns):
        return (commonest_pattern,)
    patterns = _remove_outliers(_remove_outliers(patterns, len), _measure_repeated_fraction)
    varied = [
        item for item in patterns if _measure_repeated_fraction(item) <= MAX_REPEATED_FRACTION
    ]
    return tuple(_select_evenly(varied or patterns, _MAX_PATTERN_COUNT))


def _remove_outliers(patterns: list[Pattern], measure: Callable[[Pattern], float]) -> list[Pattern]:
    values = [*map(measure, patterns)]
    low, high = np.quantile(values, (_OUTLIER_QUANTILE, 1 - _OUTLIER_QUANTILE), method="nearest")
    return [item for item, value in zip(patterns, values, strict=True) if low <= value <= high]


def _find_stress_parity(lines: Sequence[str], prosody: Prosody) -> int | None:
    indices = chain.from_iterable(map(prosody.list_stress_indices, lines))
    # The first foot is often inverted, and a miscounted word shifts the later ones.
    parities = Counter(index % 2 for index in indices if 1 < index < 6)
    min_count = _MIN_METRICAL_FRACTION * parities.total()
    return next((parity for parity, count in parities.items() if count >= min_count), None)


def _list_end_words(lines: Sequence[str], word_counts: Counter[str]) -> tuple[str, ...]:
    """Return the words of `word_counts` that end enough of the `lines` that they occur in."""
    counts = Counter(word for line in lines for word in split_words(line))
    return tuple(
        word
        for word, end_count in sorted(Counter(map(get_last_word, lines)).items())
        if word in word_counts and end_count >= MIN_LINE_END_FRACTION * counts[word]
    )
