"""The network's dimensions, weight shapes and input features, shared by all implementations."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from engine.tokens import IntArray

FloatArray = NDArray[np.float32]
Weights = dict[str, FloatArray]

NORM_EPSILON = 1e-6
MAX_POINTER_WINDOW = 4096  # tokens


@dataclass(frozen=True)
class Architecture:
    """The dimensions of a stack of LSTM layers. The field names are stored in model files."""

    vocabulary: Annotated[int, Meta(ge=2)]  # vocabulary size
    embedding: Annotated[int, Meta(ge=1)]  # embedding size
    hidden: Annotated[int, Meta(ge=1)]  # hidden size of each layer
    layers: Annotated[int, Meta(ge=1, le=8)]
    voices: Annotated[int, Meta(ge=0)] = 0  # number of learned per-source embeddings
    ngram_buckets: Annotated[int, Meta(ge=0)] = 0  # rows of the hashed n-gram table; 0 disables it
    tied: bool = False  # the embedding matrix is also the output matrix
    norm: bool = True  # RMS norm on the last layer's output, and residual connections
    ngram_length: Annotated[int, Meta(ge=2, le=8)] = 4
    pointer: Annotated[int, Meta(ge=0, le=MAX_POINTER_WINDOW)] = 0  # window in tokens; 0 disables

    @property
    def key_size(self) -> int:
        """The size of the pointer's queries and keys."""
        return 32 if self.hidden < 256 else 64

    @property
    def context_length(self) -> int:
        """The number of most recent tokens that are embedded into the input of one step."""
        return self.ngram_length if self.ngram_buckets else 1

    @property
    def input_scale(self) -> float:
        """The factor on input embeddings. Tied ones are small, because they also produce logits."""
        return 4.0 if self.tied else 1.0

    @property
    def head_weight_names(self) -> tuple[str, ...]:
        """The matrices, each [out, in], that map the last layer's output to logits, in order."""
        return ("projection", "embedding") if self.tied else ("output",)

    @property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {"embedding": (self.vocabulary, self.embedding)}
        if self.ngram_buckets:
            shapes["ngrams"] = (self.ngram_buckets, self.embedding)
        if self.voices:
            shapes["voices"] = (1 + self.voices, self.embedding)  # row 0 is the unconditioned one
        gate_size = 4 * self.hidden  # in Keras's order: input, forget, candidate, output
        for layer in range(self.layers):
            shapes[f"lstm{layer}.kernel"] = (self.hidden if layer else self.embedding, gate_size)
            shapes[f"lstm{layer}.recurrent"] = (self.hidden, gate_size)
            shapes[f"lstm{layer}.bias"] = (gate_size,)
        if self.pointer:
            # One projection yields a query, a key, the sentinel's score and the recency slope.
            shapes["pointer"] = (2 * self.key_size + 2, self.hidden)
            shapes["pointer_bias"] = (2 * self.key_size + 2,)
            shapes["pointer_token"] = (self.key_size, self.embedding)
        if self.tied:
            shapes["projection"] = (self.embedding, self.hidden)
        else:
            shapes["output"] = (self.vocabulary, self.hidden)
        shapes["output_bias"] = (self.vocabulary,)
        return shapes

    @property
    def parameter_count(self) -> int:
        return sum(map(prod, self.weight_shapes.values()))


def hash_ngrams(context: Sequence[Any], bucket_count: int) -> list[Any]:
    """Return the n-gram table's rows for the last 2, 3, ... tokens of `context` (newest first).

    N-gram embeddings speed up learning to spell. The tokens may be ints, arrays or tensors:
    no intermediate value overflows 32 bits.
    """
    rolling_hash, rows = context[0], []
    for token in context[1:]:
        rolling_hash = (rolling_hash * 1567 + token + 1) % 1_000_003
        rows.append(rolling_hash % bucket_count)
    return rows


def gather_contexts(
    ids: IntArray, positions: IntArray, starts: IntArray | int, context_length: int
) -> IntArray:
    """Return the tokens at and before `positions`: [context_length, *positions.shape].

    The newest comes first. A position before `starts` is replaced by `starts`.
    """
    offsets = np.arange(context_length).reshape(-1, *[1] * positions.ndim)
    return np.asarray(ids[np.maximum(positions - offsets, starts)], np.int32)
