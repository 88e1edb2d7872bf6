"""The digests that identify a corpus and its validation text."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from engine.corpus.context import BLOCK_SIZE
from engine.corpus.types import SPLIT_NAMES, Corpus, Document


def replace_documents(corpus: Corpus, documents: Iterable[Document]) -> Corpus:
    """Return `corpus` with `documents`, and with its digests recomputed."""
    documents = tuple(documents)
    shape = [
        [document.voice, *(len(document.get_split_text(split_name)) for split_name in SPLIT_NAMES)]
        for document in documents
    ]
    header = json.dumps([corpus.voices, corpus.layout, corpus.raw, shape])
    texts = (
        document.get_split_text(split_name) for document in documents for split_name in SPLIT_NAMES
    )
    return replace(
        corpus,
        documents=documents,
        digest=_compute_digest([header, *texts]),
        held_out_digest=_compute_digest(document.valid for document in documents),
    )


def encode_utf8_blocks(text: str) -> Iterator[bytes]:
    """Yield `text` as blocks of UTF-8, which avoids a second copy of it in memory."""
    for start in range(0, len(text), BLOCK_SIZE):
        yield text[start : start + BLOCK_SIZE].encode("utf-8", "surrogatepass")


def _compute_digest(texts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for text in texts:
        for block in encode_utf8_blocks(text):
            digest.update(block)
    return digest.hexdigest()
