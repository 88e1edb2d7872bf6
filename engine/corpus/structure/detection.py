"""Choose the layout of a text, by weighing the evidence in its features."""

from collections import Counter

from engine.corpus.structure.features import TextFeatures, measure_text
from engine.corpus.structure.lines import LineKind
from engine.layout import Layout


def detect_layout(text: str) -> Layout:
    return choose_layout(measure_text(text))


def choose_layout(features: TextFeatures) -> Layout:
    scores: Counter[Layout] = Counter()
    for layout, weight, is_present in _list_evidence(features):
        scores[layout] += weight if is_present else 0
    return max(scores, key=scores.__getitem__)


def resembles_list(features: TextFeatures) -> bool:
    """Return True for short paragraphs of one line, which could as well be independent items."""
    is_double_spaced = features.paragraph_count == features.line_count
    return is_double_spaced and _has_short_lines(features) and not _has_dialogue(features)


def is_script(features: TextFeatures) -> bool:
    """Return True for code, a log, a screenplay or other lines that name their speakers."""
    fractions = features.kind_fractions
    return (
        features.turn_fraction > 0.4
        or fractions[LineKind.TIMESTAMPED] > 0.4
        or fractions[LineKind.CODE] > 0.15
        or (fractions[LineKind.SCENE_HEADING] > 0 and fractions[LineKind.CUE] > 0.05)
    )


def _list_evidence(text: TextFeatures) -> list[tuple[Layout, int, bool]]:
    """Return the table of weights: a layout, what is added to its score, and on what condition."""
    has_short_lines = _has_short_lines(text)
    has_names = has_short_lines and text.median_length <= 20 and text.median_word_count <= 2
    is_double_spaced = text.paragraph_count > 0.9 * text.line_count
    has_stanzas = not is_double_spaced and text.paragraph_count > max(2, text.line_count / 25)
    has_sentences = text.sentence_fraction >= 0.3
    has_refrain = text.duplicate_fraction > 0.2 and text.line_count < 250 and not has_sentences
    return [
        (Layout.CONVERSATION, 900, text.is_transcript),
        (Layout.LINES, 400, is_script(text)),
        (Layout.LINES, 10, True),  # without other evidence, a text keeps its lines
        (Layout.PROSE, 200, text.is_hard_wrapped),
        (Layout.PROSE, 20, text.paragraph_line_fraction > 0.5),
        (Layout.LIST, 40, has_short_lines),
        (Layout.LIST, 40, has_names),
        # A list is shuffled and deduplicated, so signs of connected lines outweigh short ones.
        (Layout.LIST, -25, is_double_spaced and has_sentences),
        (Layout.LIST, -35, text.rhyme_fraction > 0.3),
        (Layout.LIST, -35, has_stanzas),
        (Layout.LIST, -35, has_refrain and not is_double_spaced),
        (Layout.LIST, -80, has_stanzas and text.duplicate_fraction > 0.1),
        (Layout.LIST, -80, 0.1 < text.indented_fraction < 0.95),
        (Layout.LIST, -80, _has_continued_clauses(text)),
        (Layout.LIST, -80, _has_dialogue(text)),
    ]


def _has_short_lines(text: TextFeatures) -> bool:
    return text.line_count >= 10 and text.median_length <= 90 and text.max_length <= 220


def _has_continued_clauses(text: TextFeatures) -> bool:
    has_split_sentences = text.sentence_fraction > 0.5 and 0.05 < text.lowercase_fraction < 0.5
    return text.clause_fraction > 0.1 or text.conjunction_fraction > 0.06 or has_split_sentences


def _has_dialogue(text: TextFeatures) -> bool:
    # Sayings may all stand in quotes too, but few of them ask, exclaim or name who spoke.
    are_sayings = text.quoted_fraction >= 0.9 and text.reply_fraction <= 0.25
    return text.speech_fraction > 0.4 or (text.quoted_fraction > 0.15 and not are_sayings)
