"""The tokenizer protocol, and the definitions that its implementations share."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

Level = Literal["char", "word", "subword"]  # the unit of tokenization
IntArray = NDArray[np.integer[Any]]

UNKNOWN_ID = 0  # the out-of-vocabulary token; never generated
START_ID = 1  # the line feed, which starts a text and ends a list item

_CHUNK_BOUNDARY = re.compile(r"(?<=\n)[^\n]|(?<=\S) (?=\w)")


class EncodedPrompt(NamedTuple):
    """The token ids of a prompt, and the decoder for the tokens that follow it."""

    ids: IntArray
    decode_token: Callable[[int], str]  # stateful: call once per generated token, in order
    allowed_first_ids: IntArray | None = (
        None  # if set, the first generated token must be one of these
    )


class Tokenizer(Protocol):
    level: ClassVar[Level]
    repeat_length: ClassVar[int]  # the n-gram length, in tokens, that counts as a repetition

    @property
    def token_texts(self) -> Sequence[str]:
        """The printable text of each token, indexed by id."""

    def encode(self, text: str) -> IntArray: ...

    def encode_with_text(self, text: str) -> list[tuple[int, str]]:
        """Return the id of each token, with the substring of `text` that it covers."""

    def encode_prompt(self, prompt: str) -> EncodedPrompt: ...

    def extend_vocabulary(self, texts: Sequence[str]) -> Self:
        """Return a tokenizer that also covers `texts`. Existing ids do not change."""


def get_id_dtype(vocabulary_size: int) -> np.dtype[Any]:
    """Return the smallest integer dtype that holds every token id."""
    return np.min_scalar_type(vocabulary_size - 1)


def split_into_chunks(text: str, size: int) -> Iterator[str]:
    """Yield chunks of about `size` characters that tokenize as they do within `text`.

    A chunk ends after a line feed or before a word's leading space, or else at `2 * size`.
    """
    start = 0
    while start < len(text):
        boundary = _CHUNK_BOUNDARY.search(text, start + size, start + 2 * size)
        end = boundary.start() if boundary else start + 2 * size
        yield text[start:end]
        start = end
