"""Finding the names of people in documents, and replacing them.

A name that changes from passage to passage cannot be memorised. That teaches the pointer to copy
names from the context, and keeps real people's names out of the weights.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

_NAME = re.compile(r"\b[A-ZÀ-Þ][a-zß-ž]+(?:[A-Z][a-z]+)?\b")
_MID_SENTENCE_NAME = re.compile(rf" (?<=[a-z,] )({_NAME.pattern})")
_NAME_PAIR = re.compile(rf"({_NAME.pattern})(?= ({_NAME.pattern}))")
_LOWERCASE_WORD = re.compile(r"\b[a-zß-ÿ]+")
SPEAKER = re.compile(r"^([^\n:]{1,40}): ", re.MULTILINE)

_MIN_MENTIONS = 3
_MAX_DOCUMENTS = 20  # a name that more documents share is a place, a month or a public figure


def find_rare_names(texts: Sequence[str]) -> list[set[str]]:
    """Return, for each text, the capitalised words that it repeats and that few others have."""
    common_words = {word for text in texts for word in _LOWERCASE_WORD.findall(text[:60_000])}
    mentions = [Counter(_MID_SENTENCE_NAME.findall(text)) for text in texts]
    document_counts = Counter(name for counts in mentions for name in counts)
    max_documents = min(max(1, len(texts) // 40), _MAX_DOCUMENTS)
    return [
        {
            name
            for name, count in counts.items()
            if count >= _MIN_MENTIONS
            and len(name) > 2
            and document_counts[name] <= max_documents
            and name.lower() not in common_words
        }
        for counts in mentions
    ]


def find_speaker_names(scripts: Sequence[str]) -> list[set[str]]:
    """Return, for each script, the names of its speakers and of others' that it gives in full."""
    speakers = [set(SPEAKER.findall(script)) for script in scripts]
    full_names = set().union(*speakers)
    return [
        set(_NAME.findall(" ".join(document_names))).union(
            *(pair for pair in _NAME_PAIR.findall(script) if " ".join(pair) in full_names)
        )
        for script, document_names in zip(scripts, speakers, strict=True)
    ]


def replace_names(text: str, replacements: Mapping[str, str]) -> str:
    if not replacements:
        return text
    return _NAME.sub(lambda match: replacements.get(match[0], match[0]), text)
