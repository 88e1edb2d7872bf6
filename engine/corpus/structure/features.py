"""Measure the features of a text from which its layout is chosen."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import median

from engine.corpus.structure.lines import Line, LineKind, classify_line, count_recurring_speakers
from engine.corpus.structure.turns import are_alternating_speakers, are_field_labels
from engine.corpus.structure.wrapping import is_hard_wrapped
from engine.corpus.text import compute_fraction, sample_text, split_paragraphs

_SAMPLE_LENGTH = 40_000  # characters
_MAX_TITLE_LENGTH = 100  # characters above the first turn of a transcript
_RHYME_LINE_COUNT = 400
_CONJUNCTION = re.compile(
    r"(?i:and|but|or|nor|so|that|of|with|then|till|'?cause|oh|yet|s?he|they) "
)
_SENTENCE_END = re.compile(r"[.!?。](?:\[\d+\])?$")  # with any note mark
_QUOTATION_MARKS = (*"\"“«—–「‘'", "--")
_REPLY_PUNCTUATION = re.compile(r"[?!—-]\W?\W?$|[,?!][\"”’'»] \w")


@dataclass(frozen=True)
class TextFeatures:
    """Measurements of a sample. A `float` is a fraction of its non-blank lines, unless noted."""

    line_count: int
    paragraph_count: int
    median_length: int  # characters per line
    max_length: int  # characters, at the 95th percentile
    median_word_count: int
    is_hard_wrapped: bool
    is_transcript: bool
    kind_fractions: dict[LineKind, float]
    turn_fraction: float  # `Name:` of a recurring speaker
    speech_fraction: float  # a recurring speaker in any notation
    cued_paragraph_fraction: float  # of paragraphs that open with a recurring speaker
    paragraph_line_fraction: float  # of characters, in lines that are long or stand alone
    sentence_fraction: float
    clause_fraction: float  # ends in a comma or the like
    conjunction_fraction: float
    lowercase_fraction: float
    indented_fraction: float
    quoted_fraction: float
    reply_fraction: float  # asks, exclaims or names who spoke
    duplicate_fraction: float
    rhyme_fraction: float  # in excess of chance


def measure_text(text: str) -> TextFeatures:
    return _measure_sample(sample_text(text, _SAMPLE_LENGTH))


@lru_cache(maxsize=16)  # several stages measure the same text
def _measure_sample(sample: str) -> TextFeatures:
    paragraphs = [
        [classify_line(line) for line in paragraph.split("\n")]
        for paragraph in split_paragraphs(sample) or ["."]
    ]
    lines = [line for paragraph in paragraphs for line in paragraph]
    texts = [line.text for line in lines]
    lengths = sorted(map(len, texts))
    kind_counts = Counter(kind for line in lines for kind in line.kinds)
    speeches = [line for line in lines if LineKind.SECTION not in line.kinds]
    turns = [line for line in speeches if LineKind.TURN in line.kinds or line.text.endswith(":")]
    openings = [line for line, *_ in paragraphs if LineKind.SECTION not in line.kinds]
    return TextFeatures(
        line_count=len(lines),
        paragraph_count=len(paragraphs),
        median_length=int(median(lengths)),
        max_length=lengths[len(lengths) * 19 // 20],
        median_word_count=int(median(len(text.split()) for text in texts)),
        is_hard_wrapped=is_hard_wrapped(sample),
        is_transcript=_is_transcript(paragraphs),
        kind_fractions={kind: kind_counts[kind] / len(lines) for kind in LineKind},
        turn_fraction=count_recurring_speakers(turns) / len(lines),
        speech_fraction=count_recurring_speakers(speeches) / len(lines),
        cued_paragraph_fraction=count_recurring_speakers(openings) / len(paragraphs),
        paragraph_line_fraction=_count_paragraph_characters(paragraphs) / sum(lengths),
        sentence_fraction=compute_fraction(_SENTENCE_END.search(text[-8:]) for text in texts),
        clause_fraction=compute_fraction(text.endswith(tuple(",;:—、，")) for text in texts),
        conjunction_fraction=compute_fraction(map(_CONJUNCTION.match, texts)),
        lowercase_fraction=compute_fraction(text[0].islower() for text in texts),
        indented_fraction=compute_fraction(text[0].isspace() for text in texts),
        quoted_fraction=compute_fraction(text.startswith(_QUOTATION_MARKS) for text in texts),
        reply_fraction=compute_fraction(map(_REPLY_PUNCTUATION.search, texts)),
        duplicate_fraction=1 - len(set(texts)) / len(texts),
        rhyme_fraction=_measure_rhyme(texts[:_RHYME_LINE_COUNT]),
    )


def _count_paragraph_characters(paragraphs: Sequence[Sequence[Line]]) -> int:
    """Count the characters of lines that are long, or that stand alone and are not centred."""
    return sum(
        len(line.text)
        for lines in paragraphs
        for line in lines
        if len(line.text) > 100 or (len(lines) == 1 and not line.text.startswith(" " * 5))
    )


def _is_transcript(paragraphs: Sequence[Sequence[Line]]) -> bool:
    """Return True for turns by recurring speakers, without narration or records."""
    lines = [line for paragraph in paragraphs for line in paragraph]
    names = [line.speaker for line in lines if LineKind.TURN in line.kinds]
    if len(names) < 0.75 * len(lines) or not are_alternating_speakers(names):
        return False
    first_index = next(index for index, line in enumerate(lines) if LineKind.TURN in line.kinds)
    openings = [line for line, *_ in paragraphs[1:]]
    # A paragraph without a speaker is a heading, a stage direction or narration.
    has_narration = (
        100 * sum(LineKind.TURN not in line.kinds for line in openings) > len(names)
        or sum(len(line.text) for line in lines[:first_index]) > _MAX_TITLE_LENGTH
    )
    # Records all start with the same field, which occurs once per record.
    is_record_list = (
        len({line.speaker for line in openings}) == 1
        and len(names) >= 3 * len(openings) > 6
        and names.count(openings[0].speaker) <= len(paragraphs)
    )
    return not (has_narration or is_record_list or are_field_labels(names))


def _measure_rhyme(lines: Sequence[str]) -> float:
    """Return how much more often a line ends like one of the next two than like the third.

    In a script without capitals the same word counts too, as the refrain of a ghazal does.
    """
    words = [line.rstrip(" .,;:!?؟،।").rpartition(" ")[2] for line in lines]

    def count_rhymes(distance: int) -> int:
        return sum(
            word[-2:] == other[-2:] and (word != other or word.upper() == word.lower())
            for word, other in zip(words, words[distance:], strict=False)
            if word[-1:].isalpha()
        )

    return (max(count_rhymes(1), count_rhymes(2)) - count_rhymes(3)) / len(words)
