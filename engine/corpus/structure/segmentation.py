"""Choose among the proposed divisions of a text into items, by one score."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from engine.corpus.structure import segmenters
from engine.corpus.structure.detection import choose_layout, is_script
from engine.corpus.structure.features import measure_text
from engine.corpus.structure.lines import LineKind
from engine.corpus.structure.segmenters import Boundary, Proposal
from engine.corpus.text import compute_fraction
from engine.layout import Layout

MAX_ITEM_LENGTH = 20_000  # characters
MAX_ANECDOTE_LENGTH = 2500  # characters; few chapters are shorter, and few fables longer

_MIN_CERTAIN_SCORE = 40  # the text is divided
_MIN_PLAUSIBLE_SCORE = 20  # the text is divided on request, which the report suggests
_WINDOW_LENGTH = 3 * MAX_ITEM_LENGTH  # characters that are scored before the whole text is
_SAMPLED_ITEM_COUNT = 300
_SEGMENTERS = (segmenters.propose_rules, segmenters.propose_headings, segmenters.propose_gaps)

_SEPARATOR, _HEADING, _GAP = range(3)  # the columns of the table in `_list_evidence`
# For each boundary: its column, its base score, and the minimum number of items.
_PRIORS = {
    Boundary.END_TOKEN: (_SEPARATOR, 1000, 1),
    Boundary.RECORD_SEPARATOR: (_SEPARATOR, 300, 2),
    Boundary.RULE: (_SEPARATOR, 110, 3),
    Boundary.SCENE_BREAK: (_SEPARATOR, 60, 3),
    Boundary.NUMBERED_HEADING: (_HEADING, 56, 3),
    Boundary.TITLE: (_HEADING, 54, 3),
    Boundary.ISOLATED_LINE: (_GAP, 22, 10),
    Boundary.WIDE_GAP: (_GAP, 15, 5),
    Boundary.BLANK_LINE: (_GAP, 20, 10),
}


class Segmentation(NamedTuple):
    proposal: Proposal
    is_certain: bool  # False if the items could as well be scenes, chapters or stanzas


def find_segmentation(text: str) -> Segmentation | None:
    """Return the best division of `text` into items, or None if no proposal is plausible."""
    window_start = max(0, (len(text) - _WINDOW_LENGTH) // 2)
    window = text[window_start : window_start + _WINDOW_LENGTH]
    proposals = [*segmenters.propose_end_tokens(text)]
    for propose in () if proposals else _SEGMENTERS:
        window_scores = map(_score_proposal, propose(window))
        if window == text or max(window_scores, default=0) >= _MIN_PLAUSIBLE_SCORE:
            proposals += propose(text)
    scores = [*map(_score_proposal, proposals)]
    if (best_score := max(scores, default=0)) < _MIN_PLAUSIBLE_SCORE:
        return None
    return Segmentation(proposals[scores.index(best_score)], best_score >= _MIN_CERTAIN_SCORE)


def are_within_item_limit(items: Sequence[str]) -> bool:
    """Return True if few `items` exceed `MAX_ITEM_LENGTH`, and those are not much of the text."""
    lengths = [len(item) for item in items if len(item) > MAX_ITEM_LENGTH]
    return 10 * len(lengths) <= len(items) and 3 * sum(lengths) <= sum(map(len, items))


def _score_proposal(proposal: Proposal) -> int:
    column, base_score, min_count = _PRIORS[proposal.boundary]
    if len(proposal.items) < min_count:
        return 0
    evidence = _list_evidence(proposal.items, has_headings=column == _HEADING)
    return base_score + sum(weights[column] for weights, is_present in evidence if is_present)


def _list_evidence(items: Sequence[str], has_headings: bool) -> list[tuple[tuple[int, ...], bool]]:
    """Return the table of weights: for a separator, a heading and a gap, and on what condition."""
    sample = items[:: len(items) // _SAMPLED_ITEM_COUNT + 1]
    bodies = [item.partition("\n")[2].strip("\n") for item in sample] if has_headings else sample
    features = measure_text("\n\n".join(bodies))
    layout = choose_layout(features)
    is_prose = layout is Layout.PROSE
    lines = (line for item in sample for line in item.split("\n"))
    has_chapters = sum(map(_is_chapter_heading, lines)) >= max(2, len(sample) / 20)
    are_long = median(map(len, sample)) > MAX_ANECDOTE_LENGTH * (1 if is_prose else 2)
    is_first_dominant = 2 * len(items[0]) > sum(map(len, items))
    are_name_lists = layout is Layout.LIST and features.median_word_count <= 2
    are_single_lines = compute_fraction("\n" not in item for item in sample) > 0.15
    are_unfinished = compute_fraction(item[-1] in ",:)" for item in sample) > 0.85
    have_stanzas = compute_fraction("\n\n" in item for item in sample) > 0.5
    have_same_first_field = len({item.partition(": ")[0] for item in sample}) == 1
    return [
        ((-400, -400, -400), not are_within_item_limit(items)),
        ((-120, -120, -120), has_chapters),
        ((-30, -30, 0), is_prose and not _are_anecdotes(bodies)),
        ((-25, -25, 0), are_long),
        ((0, -40, 0), is_prose and len(items) < 10),
        ((0, -100, 0), is_first_dominant or are_name_lists),
        ((0, -100, -40), is_script(features) or features.cued_paragraph_fraction > 0.4),
        ((0, 0, -100), layout is not Layout.LINES),
        ((0, 0, -30), are_single_lines or are_unfinished),
        ((0, 0, 20), compute_fraction(map(_has_fixed_form, sample)) >= 0.85),
        ((0, 0, 30), have_stanzas),
        ((0, 0, 60), have_same_first_field),
    ]


def _is_chapter_heading(line: str) -> bool:
    return bool(LineKind.CHAPTER.match(line) or LineKind.SCENE_HEADING.match(line))


def _are_anecdotes(items: Sequence[str]) -> bool:
    """Return True if `items` have a paragraph or two each: too little for a scene or a chapter."""
    are_short = (item.count("\n\n") < 2 and len(item) <= MAX_ANECDOTE_LENGTH for item in items)
    return compute_fraction(are_short) >= 0.8 and median(item.count("\n") for item in items) < 20


def _has_fixed_form(item: str) -> bool:
    """Return True for a haiku, a limerick, or a complete poem that is longer than a stanza."""
    lengths = [len(line.strip()) for line in item.split("\n")]
    is_haiku = len(lengths) == 3 and len(item) < 90
    is_limerick = len(lengths) == 5 and sum(lengths[2:4]) < 0.85 * sum(lengths[:2])
    return is_haiku or is_limerick or (10 <= len(lengths) <= 60 and not item[-1].isalnum())
