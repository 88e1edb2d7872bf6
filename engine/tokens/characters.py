"""The character-level tokenizer."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from engine.sanitize import strip_control_characters
from engine.tokens.protocol import EncodedPrompt, IntArray, Level, get_id_dtype

_CHUNK_LENGTH = 1 << 20  # characters; bounds the memory of the UTF-32 copy


@dataclass(frozen=True)
class CharacterTokenizer:
    level: ClassVar[Level] = "char"
    repeat_length: ClassVar[int] = 12

    alphabet: str = "\n"  # the characters of ids 1, 2, ...

    @cached_property
    def token_texts(self) -> Sequence[str]:
        return ["\ufffd", *map(strip_control_characters, self.alphabet)]

    @cached_property
    def _id_by_code_point(self) -> IntArray:
        table = np.zeros(sys.maxunicode + 1, get_id_dtype(len(self.token_texts)))
        table[[ord(character) for character in self.alphabet]] = range(1, len(self.token_texts))
        return table

    def encode(self, text: str) -> IntArray:
        table = self._id_by_code_point
        return np.concatenate(
            [table[:0], *(table[code_points] for code_points in _iterate_code_points(text))]
        )

    def encode_with_text(self, text: str) -> list[tuple[int, str]]:
        return list(zip(self.encode(text).tolist(), text, strict=True))

    def encode_prompt(self, prompt: str) -> EncodedPrompt:
        # Drop unknown tokens: they never occur in training, so their embedding is noise.
        ids = self.encode(prompt)
        return EncodedPrompt(ids[ids > 0], self.token_texts.__getitem__)

    def extend_vocabulary(self, texts: Sequence[str]) -> Self:
        counts = np.zeros(sys.maxunicode + 1, np.int64)
        for text in texts:
            for code_points in _iterate_code_points(text):
                chunk_counts = np.bincount(code_points)
                counts[: len(chunk_counts)] += chunk_counts
        counts[[ord(character) for character in self.alphabet]] = 0
        new_code_points = np.flatnonzero(counts)
        ranked = new_code_points[np.argsort(-counts[new_code_points], kind="stable")]
        return type(self)(self.alphabet + "".join(map(chr, ranked)))


def _iterate_code_points(text: str) -> Iterator[IntArray]:
    for start in range(0, len(text), _CHUNK_LENGTH):
        encoded = text[start : start + _CHUNK_LENGTH].encode("utf-32-le", "surrogatepass")
        yield np.frombuffer(encoded, np.uint32)
