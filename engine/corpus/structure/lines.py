"""Classify lines, with one pattern for each kind."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

_LETTERS = [chr(code) for code in range(0x590)]  # Latin, Greek, Cyrillic and Armenian
_UPPER = "".join(filter(str.isupper, _LETTERS))
_LOWER = "".join(filter(str.islower, _LETTERS))
_RULE_CHARACTERS = "-=%*#~_+•·⁂§—–━─"
_MAX_CLASSIFIED_LENGTH = 200  # characters; the middle of a longer line is ignored


class LineKind(Enum):
    """A line may be of several kinds. Each pattern matches a whole line without its indent."""

    # "* * *", "%", "<END>"
    RULE = re.compile(rf"[{_RULE_CHARACTERS}][{_RULE_CHARACTERS} ]*|<[A-Z]{{3,}}>")
    # "Chapter 3: The Road", "ch01", "Act II"
    CHAPTER = re.compile(
        r"[\W\d]*(?:(?:chap(?:ter|itre)?|kapitel|cap[ií]t[ou]lo|глава)(?![^\W\d_])|ch[\W_]?\d"
        r"|第.{1,4}[章回]|(?:act|scene|canto) [\w-]+(?:[.:]|$)).{0,80}",
        re.IGNORECASE,
    )
    # "EXT. QUAY - DAY"
    SCENE_HEADING = re.compile(r"[ \d]*(?:INT|EXT|I/E)[./].+")
    # "[Chorus]", "Ingredients:"
    SECTION = re.compile(
        r"\W*(?:verse|(?:pre-?)?chorus|bridge|intro|outro|refrain|hook|stanza"
        r"|ingredients|method|directions|instructions|steps)[\W\dx]*",
        re.IGNORECASE,
    )
    # "XII.", "Song 12", "12. By the River"
    NUMBERED = re.compile(
        r"(?=.{1,60}$)(?:[^\W\d]+\.? |[#(\[] ?)?(?:\d{1,4}|[IVXLCDM]{1,9})(?:[.)\]]?|[.):] .+)"
    )
    # "By the River", "WHO GOES THERE?", "# low tide"
    TITLE = re.compile(
        rf"(?=.{{1,60}}$)(?:(?:##?|Title:) .+|[{_UPPER}][^{_LOWER}]*"
        rf"|[{_UPPER}]\S*+(?: +(?:[^\s{_LOWER}]\S*+|\S{{1,4}}(?= )))*+(?<![.!?\"”’]))(?<![,;:])"
    )
    # "Ada: Who rang?"
    TURN = re.compile(
        r"(?P<speaker>(?!(?:[^\s:]+ ){6})[^\s:\[(<\"“][^:]{0,47})"
        r"(?::\s+|：(?![“「『]))(?P<message>\S.*)"
    )
    # "ADA (V.O.)" or "Ada:", above a speech
    CUE = re.compile(
        rf"(?P<speaker>[{_UPPER}][{_UPPER} .'’-]{{1,28}}?|[^\W\d][^:.!?,]{{0,30}}(?=:))"
        r"(?:\([^()]{1,20}\))?[.:]?"
    )
    # "Ada. Who rang?" in a play, or "<Ada> who rang"
    SPEECH = re.compile(
        r"(?P<speaker><[^>]{1,30}>|(?:(?i:mrs?|dr)\. )?[^\W\d][^.!?,]{2,24}\.(?=.*[.!?]$)) .+"
    )
    # "[3/4/24, 10:05] ..."
    TIMESTAMPED = re.compile(
        r"\W?(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\W{1,3}|\w{3} +\d\d? )?\d\d?:\d\d.*"
    )
    # "x = f(y)", "}"
    CODE = re.compile(
        r"(?:[\w.\[\]]++ ?[-+:]?= ?\S|def \w+\(|#include |\$ \w).*|[\w.]++\(.*\)|.*+(?<=[{}])"
        r"|.*+(?<=\);)"
    )
    # "- rope", "2) tar"
    BULLET = re.compile(r"(?:[-*•]|\d\d?[.)]) .*")

    def match(self, line: str) -> re.Match[str] | None:
        return self._value_.fullmatch(line.strip())


class Line(NamedTuple):
    text: str
    kinds: frozenset[LineKind]
    speaker: str  # empty unless the line is a turn, a cue or a speech

    @property
    def is_heading(self) -> bool:
        """Whether the line could head an item, as opposed to a section within one."""
        is_titled = LineKind.TITLE in self.kinds or LineKind.NUMBERED in self.kinds
        return is_titled and LineKind.SECTION not in self.kinds


def classify_line(text: str) -> Line:
    half = _MAX_CLASSIFIED_LENGTH // 2
    excerpt = text[:half] + text[-half:] if len(text) > _MAX_CLASSIFIED_LENGTH else text
    return Line(text, *_match_kinds(excerpt.strip()))


@lru_cache(maxsize=8192)  # detection and segmentation sample the same lines
def _match_kinds(text: str) -> tuple[frozenset[LineKind], str]:
    matches = {kind: match for kind in LineKind if (match := kind.match(text))}
    speakers = (match["speaker"] for match in matches.values() if "speaker" in match.re.groupindex)
    return frozenset(matches), next(speakers, "")


def count_recurring_speakers(lines: Iterable[Line]) -> int:
    """Return how many of `lines` have a speaker who recurs, or 0 unless several speakers do."""
    counts = Counter(line.speaker for line in lines if line.speaker)
    recurring_counts = [count for count in counts.values() if count > 1]
    return sum(recurring_counts) if len(recurring_counts) > 1 else 0
