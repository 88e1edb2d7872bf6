"""Encode a corpus's training, validation or test split as sequences of token ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from engine.corpus import Corpus, SplitName
from engine.layout import END_MARK, Layout
from engine.tokens.protocol import START_ID, UNKNOWN_ID, IntArray, Tokenizer, get_id_dtype
from engine.tokens.words import WordTokenizer


@dataclass(frozen=True, eq=False)
class Sequences:
    """Documents or items as token ids. The model processes each from a zero state.

    Sequence `n` has the inputs `ids[starts[n]:ends[n]]`, the first of which is the boundary token.
    The targets are the same slice shifted by one.
    """

    ids: IntArray
    starts: IntArray
    ends: IntArray
    voice_ids: IntArray  # for each sequence, an index into the model's voice embedding
    character_count: int
    itemized: bool = False  # each sequence is an item, such as a name or a poem, not a document
    # The character-level negative log-likelihood, in nats, of each out-of-vocabulary word, in order
    # of occurrence. Only for word tokenizers.
    unknown_word_losses: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))

    @property
    def token_count(self) -> int:
        return int((self.ends - self.starts).sum())

    def sum_unknown_word_losses(self, starts: IntArray, ends: IntArray) -> NDArray[np.float64]:
        """Return the sum of `unknown_word_losses` over the targets of each span `starts:ends`."""
        if not self.unknown_word_losses.any():
            return np.zeros(len(starts))
        cumulative: NDArray[np.float64] = np.concatenate([[0], self.unknown_word_losses.cumsum()])
        unknown_indices = np.flatnonzero(self.ids == UNKNOWN_ID)
        return np.asarray(
            cumulative[unknown_indices.searchsorted(ends, "right")]
            - cumulative[unknown_indices.searchsorted(starts, "right")]
        )

    @property
    def unknown_fraction(self) -> float:
        unknown_count = len(self.ids) - int(np.count_nonzero(self.ids != UNKNOWN_ID))
        return unknown_count / max(1, self.token_count)


def get_boundary_token(tokenizer: Tokenizer, layout: Layout) -> int:
    """Return the id of the token that starts a text and ends an item."""
    return int(tokenizer.encode(END_MARK)[0]) if layout.terminator == END_MARK else START_ID


def get_voice_id(voices: Sequence[str], name: str) -> int:
    """Return the id of the voice `name`, ignoring case; 0 (no voice) if it is absent.

    A voice is a source of text, such as an author, on which the model is conditioned.
    """
    matches = [voice for voice in voices if voice.casefold() == name.casefold()]
    return 1 + voices.index(name if name in matches else matches[0]) if matches else 0


def encode_split(
    tokenizer: Tokenizer, corpus: Corpus, split_name: SplitName, voices: Sequence[str] = ()
) -> Sequences:
    """Encode `split_name` of `corpus`, matching its voices by name to the model's `voices`."""
    names = ("" if corpus.voices else corpus.name, *corpus.voices)
    voice_ids = [get_voice_id(voices, name) for name in names]
    texts = [document.get_split_text(split_name) for document in corpus.documents]
    document_voice_ids = [voice_ids[document.voice] for document in corpus.documents]
    return encode_texts(tokenizer, texts, corpus.layout, document_voice_ids)


def encode_texts(
    tokenizer: Tokenizer, texts: Sequence[str], layout: Layout, voices: Sequence[int] | int = 0
) -> Sequences:
    """Encode `texts`. `voices` holds voice ids: one per text, or one for all."""
    boundary = get_boundary_token(tokenizer, layout)
    prefix = np.array([boundary], get_id_dtype(len(tokenizer.token_texts)))
    ids: list[IntArray] = [prefix[:0]]
    spans = [np.zeros((3, 0), np.int64)]
    unknown_word_losses: list[float] = []
    offset = 0
    for text, voice_id in zip(texts, np.broadcast_to(voices, len(texts)), strict=True):
        if isinstance(tokenizer, WordTokenizer):
            encoded, unknown_words = tokenizer.encode_with_unknown(text)
            unknown_word_losses += map(tokenizer.compute_unknown_word_loss, unknown_words)
        else:
            encoded = tokenizer.encode(text)
        if len(encoded) == 0:
            continue
        boundaries = np.array([0, len(encoded)])
        if layout.itemized:
            boundaries = np.union1d(boundaries, np.flatnonzero(encoded == boundary) + 1)
        voice_ids = np.full(len(boundaries) - 1, voice_id)
        spans.append(np.stack([offset + boundaries[:-1], offset + boundaries[1:], voice_ids]))
        ids += [prefix, encoded]
        offset += 1 + len(encoded)
    starts, ends, voice_ids = np.concatenate(spans, axis=1)
    all_ids, character_count = np.concatenate(ids), sum(map(len, texts))
    return Sequences(
        all_ids,
        starts,
        ends,
        voice_ids,
        character_count,
        layout.itemized,
        np.array(unknown_word_losses),
    )


def split_spans(lengths: IntArray, size: int) -> tuple[IntArray, IntArray]:
    """Split spans of `lengths` into chunks of at most `size` tokens.

    Return two arrays: the index of each chunk's span, and the chunk's offset within that span.
    """
    chunk_counts = -(-lengths // size)
    span_indices = np.repeat(np.arange(len(lengths)), chunk_counts)
    first_chunk_indices = np.cumsum(chunk_counts) - chunk_counts
    offsets = (np.arange(len(span_indices)) - first_chunk_indices[span_indices]) * size
    return span_indices, offsets
