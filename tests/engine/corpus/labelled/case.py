"""The record of one labelled input, and the sentences that the inputs are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tests.engine.corpus.sample_texts import NOUNS

SENTENCES = [f"We left the {noun} before the lamps were lit." for noun in NOUNS]
PARAGRAPHS = [
    f"It rained on the {noun} all through day {index}, so we stayed indoors and counted the "
    f"{noun} tickets twice. Nobody came to ask for {noun} news, and nobody had any."
    for index, noun in enumerate(NOUNS)
]
PROSE = "\n\n".join(PARAGRAPHS)
SPEECHES = [(("Ada", "Bo")[index % 2], sentence) for index, sentence in enumerate(SENTENCES)]
TURN_LINES = [f"{speaker}: {message}" for speaker, message in SPEECHES]


@dataclass(frozen=True)
class Case:
    """An input and its expected result. The labels are model-labelled."""

    files: Mapping[str, str | bytes]  # by path; several files are read as one directory
    layout: str | None = None  # None: any layout is acceptable
    count: int | None = None  # of items or turns
    retained: Sequence[str] = ()  # in the corpus, in this order
    removed: Sequence[str] = ()  # not in the corpus, and listed as a removal or a skipped file
    absent: Sequence[str] = ()  # markup and secrets: neither in the corpus nor in a removal
    advice: str = ""  # part of the report's advice
    error: str = ""  # a regular expression; set if the input must be refused
    options: Mapping[str, object] = field(default_factory=dict)
