"""Finding the speaker whom a turn of a conversation addresses by name."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

# A vocative is at an edge of a clause, or follows one of these words.
_GREETINGS = (
    "hi|hey|hello|dear|morning|thanks|sorry|please|ok|okay|yes|yeah|no|oh|so|and|yo|you"
    "|salut|bonjour|merci|hallo|danke|hola|gracias|ciao|grazie|oi|olá"
)
_CLAUSE_START = re.compile(rf"(?:^|[^\w\s'’]|\b(?:{_GREETINGS})\s)\s*\Z", re.IGNORECASE)
_CLAUSE_END = re.compile(r"\s*(?:\Z|[^\w\s])")
_MENTION_SCORE = 4  # "@name", which outranks a name at both edges of a clause
_START_SCORE, _END_SCORE = 2, 1


def find_addressee(turn: str, speakers: tuple[str, ...]) -> str | None:
    """Return the one of `speakers` whom `turn`, a line `Name: message`, addresses, or None.

    A name inside a clause ("I told Ben about it") and a possessive are not forms of address.
    """
    author, _, message = turn.partition(":")
    scores = [
        (_score_vocative(message, match), -match.start(), len(match[0]), speaker)
        for speaker, pattern in _compile_name_patterns(speakers)
        if speaker.casefold() != author.strip().casefold()
        for match in pattern.finditer(message)
    ]
    return max(scores)[-1] if scores and max(scores)[0] else None


def _score_vocative(message: str, match: re.Match[str]) -> int:
    """Return how clearly the name `match` is a form of address. 0 means that it is not one."""
    if message.endswith("@", 0, match.start()):
        return _MENTION_SCORE
    starts_clause = bool(_CLAUSE_START.search(message[: match.start()]))
    ends_clause = bool(_CLAUSE_END.match(message, match.end()))
    if len(match[0]) == 1 and not (starts_clause and ends_clause):  # "A" and "I" are words too
        return 0
    return starts_clause * _START_SCORE + ends_clause * _END_SCORE


@lru_cache(maxsize=4)
def _compile_name_patterns(speakers: tuple[str, ...]) -> list[tuple[str, re.Pattern[str]]]:
    return [
        (speaker, re.compile(rf"(?<![\w'’]){name}(?![\w'’])", re.IGNORECASE))
        for speaker, name in _iterate_names(speakers)
    ]


def _iterate_names(speakers: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield (speaker, pattern) for each full name, and for each first name that is unique."""
    words_by_speaker = {speaker: re.findall(r"\w+", speaker.lower()) for speaker in speakers}
    first_name_counts = Counter(words[0] for words in words_by_speaker.values() if words)
    for speaker, words in words_by_speaker.items():
        if words:
            yield speaker, r"\W+".join(words)
        if len(words) > 1 and first_name_counts[words[0]] == 1:
            yield speaker, words[0]
