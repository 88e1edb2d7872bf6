"""A training step's randomness, sampled in NumPy so that it is cheap and equal on every backend."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.model import Architecture
from engine.tokens import Sequences
from engine.training.planning.plan import StepConfig

Arrays = dict[str, NDArray[Any]]

_POOL_OFFSET_COUNT = 1 << 20  # how many different slices of each shape the pool has
_COUNTING_CHUNK_TOKENS = 1 << 22
_CAPPING_ITERATIONS = 50


class DropoutNoise:
    """Dropout masks come from slices of one pool of random bytes, which stays on the device.

    A batch holds only the offset of each slice. `shapes` has the shape of every slice, and
    `row_shapes` those that have a batch axis.
    """

    def __init__(self, architecture: Architecture, config: StepConfig) -> None:
        regularization = config.regularization
        time_steps = 1 if regularization.locked_dropout else config.batch.sequence_length
        leading_axes = config.batch.size, time_steps
        layers, hidden_size = range(architecture.layers), architecture.hidden
        self.row_shapes: dict[str, tuple[int, ...]] = {}
        if regularization.input_dropout:
            self.row_shapes["input_noise"] = (*leading_axes, architecture.embedding)
        if regularization.output_dropout:
            for layer in layers:
                self.row_shapes[f"output_noise{layer}"] = (*leading_axes, hidden_size)
        self.shapes = dict(self.row_shapes)
        if regularization.weight_dropout:
            for layer in layers:
                self.shapes[f"weight_noise{layer}"] = (hidden_size, 4 * hidden_size)

    def create_pool(self) -> NDArray[np.int8]:
        """Return signed bytes, because TensorFlow cannot slice unsigned bytes on a GPU."""
        size = _POOL_OFFSET_COUNT + max(map(prod, self.shapes.values()), default=0)
        return np.frombuffer(np.random.default_rng(0).bytes(size), np.int8)

    def sample_offsets(self, rng: np.random.Generator) -> Arrays:
        return {
            name: rng.integers(_POOL_OFFSET_COUNT, size=1, dtype=np.int32) for name in self.shapes
        }


class NegativeSampler:
    """Systematic sampling of the negatives of a sampled softmax, in proportion to count^0.75.

    `log_probabilities` has the log probability that each token is among the `sample_count`.
    """

    def __init__(self, sequences: Sequences, vocabulary_size: int, sample_count: int) -> None:
        weights = (count_tokens(sequences, vocabulary_size) + 1.0) ** 0.75
        probabilities = np.zeros(vocabulary_size)
        # Frequent tokens are capped at a probability of 1, and their excess goes to the others.
        for _ in range(_CAPPING_ITERATIONS):
            is_uncapped = probabilities < 1
            scale = (sample_count - np.count_nonzero(~is_uncapped)) / weights[is_uncapped].sum()
            probabilities[is_uncapped] = np.minimum(weights[is_uncapped] * scale, 1)
        self.log_probabilities = np.log(probabilities).astype(np.float32)
        self._cumulative_probabilities = probabilities.cumsum()[:-1]
        self._grid = np.arange(sample_count)

    def sample(self, rng: np.random.Generator) -> Arrays:
        negatives = self._cumulative_probabilities.searchsorted(self._grid + rng.random(), "right")
        return {
            "negatives": negatives.astype(np.int32),
            "negative_log_probabilities": self.log_probabilities[negatives],
        }


def count_tokens(sequences: Sequences, vocabulary_size: int) -> NDArray[np.int64]:
    """Count each token id, in chunks because `bincount` copies its input to int64."""
    chunks = np.array_split(sequences.ids, 1 + len(sequences.ids) // _COUNTING_CHUNK_TOKENS)
    return np.sum([np.bincount(chunk, minlength=vocabulary_size) for chunk in chunks], axis=0)
