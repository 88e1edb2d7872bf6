"""The stored form. The field names are part of the model file's format.

A piece is one poem or song: one item of a corpus of multi-line items.

No field holds a word that occurs only once in the corpus, so a form can be exported as it is.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from engine.form.likeness import LikenessModel
from engine.language.tables import LANGUAGE_NAMES

MAX_SYLLABLES = 30  # of a line
MAX_PATTERN_LINES = 150
MAX_REPEATED_FRACTION = 0.65  # the upper limit of `LineRecurrence.max_repeated_fraction`


class LinePlan(NamedTuple):
    """What one line of a piece must be."""

    kind: Literal["verse", "title", "label", "blank", "repeat"]
    syllables: int = 0  # 0 is any number
    rhyme: int = 0  # lines with the same number above 0 rhyme
    source: int = 0  # for "repeat": the index of the line that it copies
    text: str = ""  # for "label", such as "[Chorus]"

    @property
    def is_in_stanza(self) -> bool:
        return self.kind in ("verse", "repeat")

    def get_source_index(self, index: int) -> int:
        """Return the index of the line whose text this one has, if this one is at `index`."""
        return self.source if self.kind == "repeat" else index

    def to_verse(self) -> LinePlan:
        """Return the plan of an independent line with the same syllables and rhyme."""
        return self._replace(kind="verse", source=0)


Pattern = tuple[LinePlan, ...]  # the structure of one piece, without its words


@dataclass(frozen=True)
class Verse:
    """The measurements of a corpus of multi-line items whose syllables can be counted."""

    patterns: tuple[Pattern, ...] = ()  # empty unless its items have rhyme, metre or refrains
    line_count: int = 4  # the median
    syllable_range: tuple[int, int] = (6, 12)  # of the middle 80% of the lines
    syllable_tolerance: int = 0  # by which a line may deviate from its pattern
    stress_parity: int | None = None  # of the stressed syllables' indices: 1 iambic, 0 trochaic
    ends_sentences: bool = False  # a stanza usually ends with a complete sentence
    has_stanzas: bool = True
    end_words: tuple[str, ...] = ()  # words that end its lines, in alphabetical order

    def __post_init__(self) -> None:
        """Raise ValueError for values that generation cannot use, as in a damaged file."""
        for pattern in self.patterns:
            if not any(plan.kind == "verse" for plan in pattern):
                raise ValueError("a pattern of form.verse has no line of verse")
            for index, plan in enumerate(pattern):
                is_source_valid = plan.kind != "repeat" or 0 <= plan.source < index
                if not (is_source_valid and 0 <= plan.syllables <= MAX_SYLLABLES):
                    raise ValueError(f"line {index} of a pattern of form.verse is {plan}")
        min_count, max_count = self.syllable_range
        if not (1 <= min_count <= max_count <= MAX_SYLLABLES and 0 <= self.syllable_tolerance <= 1):
            raise ValueError(f"form.verse has {min_count} to {max_count} syllables in a line")
        if not 1 <= self.line_count <= MAX_PATTERN_LINES:
            raise ValueError(f"form.verse.line_count is {self.line_count}")


@dataclass(frozen=True)
class LineRecurrence:
    line_count: int  # of a typical item, or of a window of running text
    max_repeated_fraction: float  # of those lines, which repeat an earlier one; a high quantile


@dataclass(frozen=True)
class Form:
    language: str = ""  # a key of `LANGUAGE_NAMES`; "" for another language, or a list of names
    words: tuple[str, ...] = ()  # the corpus's words that the language's list lacks, sorted
    recurrence: LineRecurrence | None = None  # how often lines repeat; None for a list
    verse: Verse | None = None
    likeness: LikenessModel | None = None  # a trigram model, if the corpus is a list of names
    voice_ids: tuple[int, ...] = ()  # the model's voices that the corpus trained
    # For a file from before format version 3, which has no form: the digest of the cached corpus
    # on which it is measured when it is needed.
    unmeasured_corpus: str = ""

    def __post_init__(self) -> None:
        if self.language not in ("", *LANGUAGE_NAMES):  # it becomes part of a file name
            raise ValueError(f"form.language is {self.language!r}, which has no word list")
