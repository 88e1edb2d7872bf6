"""Building the endings that the lookahead sampler forces: strings, and the ends of lines."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.corpus.text import is_sentence_complete
from engine.generation.lookahead import Ending
from engine.model import Snapshot
from engine.tokens import UNKNOWN_ID, IntArray, Tokenizer

_PUNCTUATION = re.compile(r"""(?: ?[;:!?»]|[,.…—–”")、，。！？؟،]|--)[-;:!?»,.…—–”"’')]*""")
_CLOSING_MARKS = re.compile(r"""[”"’'»)」』]+""")


class LineEndings(NamedTuple):
    terminators: IntArray  # the line feed and the end of an item
    bare: Ending  # without punctuation
    clause: Ending  # with or without any punctuation
    sentence: Ending  # with punctuation that ends a sentence


@lru_cache(maxsize=2)
def get_line_endings(snapshot: Snapshot) -> LineEndings:
    texts = snapshot.tokenizer.token_texts
    line_feeds = [token for token, text in enumerate(texts) if "\n" in text]
    terminators = np.array(sorted({snapshot.boundary_id, *line_feeds}))
    marks = [token for token, text in enumerate(texts) if _PUNCTUATION.fullmatch(text)]
    sentence_marks = np.array([token for token in marks if is_sentence_complete(texts[token])], int)
    closers = [token for token, text in enumerate(texts) if _CLOSING_MARKS.fullmatch(text)]
    tail = (np.array([*closers, *terminators]), terminators)
    clause = (np.array([*marks, *terminators]), *tail)
    sentence = (sentence_marks, *tail) if len(sentence_marks) else clause
    return LineEndings(terminators, (terminators,), clause, sentence)


def list_encodings(tokenizer: Tokenizer, text: str) -> list[tuple[str, tuple[int, ...]]]:
    """Return `text` with its tokens. A subword has its leading space, so that variant is added."""
    variants = [text]
    if tokenizer.level == "subword" and text[:1].isalnum():
        variants.append(" " + text)
    encodings = [(variant, tuple(tokenizer.encode(variant).tolist())) for variant in variants]
    return [(variant, tokens) for variant, tokens in encodings if UNKNOWN_ID not in tokens]
