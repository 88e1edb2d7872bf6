"""Turning sections of text, each with its own voice and layout, into one dataset."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from engine.corpus import Corpus, replace_documents
from engine.layout import Layout
from engine.tokens import Sequences, Tokenizer, encode_texts, get_voice_id
from engine.training.data.dataset import Dataset

_VALIDATION_INTERVAL = 300


class Section(NamedTuple):
    voice: str
    layout: Layout
    texts: list[str]  # passages, or items without their endings


def split_validation[T](units: Sequence[T]) -> tuple[list[T], list[T]]:
    """Return the training units and the validation units, which are the same in every epoch."""
    train = [unit for index, unit in enumerate(units) if index % _VALIDATION_INTERVAL]
    return train, list(units[::_VALIDATION_INTERVAL])


def encode_sections(
    tokenizer: Tokenizer, voices: Sequence[str], sections: Sequence[Section]
) -> Sequences:
    encoded = []
    for voice, layout, texts in sections:
        ending = layout.terminator if layout.itemized else ""
        voice_id = get_voice_id(voices, voice)
        encoded.append(encode_texts(tokenizer, [text + ending for text in texts], layout, voice_id))
    return concatenate_sequences(encoded)


def concatenate_sequences(parts: Sequence[Sequences]) -> Sequences:
    offsets = accumulate((len(part.ids) for part in parts), initial=0)
    located = list(zip(parts, offsets, strict=False))
    return Sequences(
        np.concatenate([part.ids for part in parts]),
        np.concatenate([part.starts + offset for part, offset in located]),
        np.concatenate([part.ends + offset for part, offset in located]),
        np.concatenate([part.voice_ids for part in parts]),
        sum(part.character_count for part in parts),
        all(part.itemized for part in parts),
    )


def build_dataset(
    name: str,
    layout: Layout,
    tokenizer: Tokenizer,
    voices: tuple[str, ...],
    train: Sequences,
    valid: Sequences,
) -> Dataset:
    """Wrap the sequences in a dataset whose corpus has no text, and whose test part is empty."""
    corpus = replace_documents(Corpus(name, (), voices, layout, False, True, "", ""), ())
    return Dataset(corpus, tokenizer, voices, train, valid, encode_texts(tokenizer, [], layout))
