"""The text form of a conversation: one turn per line, `Name: message`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from engine.corpus.documents import Turn
from engine.corpus.structure.lines import LineKind
from engine.corpus.types import SPLIT_NAMES, Corpus
from engine.layout import Layout
from engine.sanitize import sanitize_label

_SPEAKER_NAME = re.compile(r"^(.+?): ", re.MULTILINE)
# Labels that precede a colon in logs, diaries and notes.
_FIELD_LABEL = re.compile(
    r"(?:.*[\W_])?(?-i:DEBUG|INFO|WARN|WARNING|ERROR|TRACE|FATAL)\W*|debug|info|warning|error"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|name|title|date|time|subject|topic|type|status"
    r"|notes?|todo|mood|weather|description|definition|example|tags|source|url|location",
    re.IGNORECASE,
)


def format_turn(speaker: str, message: str) -> str:
    """Return the line `speaker: message`, or `message` alone if either is empty."""
    speaker, message = sanitize_label(speaker.replace(":", " ")), " ".join(message.split())
    return f"{speaker}: {message}" if speaker and message else message


def parse_turns(text: str) -> list[Turn]:
    """Return the turns of a transcript. A line without a speaker continues the previous turn."""
    turns: list[tuple[str, list[str]]] = [("", [])]  # text above the first turn has no speaker
    for line in filter(str.strip, text.split("\n")):
        if match := LineKind.TURN.match(line):
            turns.append((match["speaker"], [match["message"]]))
        else:
            turns[-1][1].append(line)
    return [Turn(speaker, " ".join(lines)) for speaker, lines in turns if lines]


def speakers(corpus: Corpus) -> tuple[str, ...]:
    """Return the speakers of a conversation, most frequent first; () for other layouts."""
    if corpus.layout is not Layout.CONVERSATION:
        return ()
    counts: Counter[str] = Counter()
    for document in corpus.documents:
        for split_name in SPLIT_NAMES:
            counts.update(_SPEAKER_NAME.findall(document.get_split_text(split_name)))
    return tuple(name for name, _ in counts.most_common())


def are_alternating_speakers(names: Sequence[str]) -> bool:
    """Return True if a few `names` recur and alternate, unlike in a list sorted by author."""
    distinct_count, run_count = len(set(names)), sum(1 for _ in groupby(names))
    min_run_count = max(1.5 * distinct_count, 0.1 * len(names))
    return 2 <= distinct_count <= len(names) / 2 and run_count >= min_run_count


def are_field_labels(names: Sequence[str]) -> bool:
    """Return True if over a fifth of `names` are log levels or field labels, not people."""
    return 5 * sum(bool(_FIELD_LABEL.fullmatch(name)) for name in names) > len(names)
