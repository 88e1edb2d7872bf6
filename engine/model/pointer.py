"""The pointer sentinel mixture (Merity and others, 2016) in NumPy: copying a recent token.

The key of a past token is the sum of projections of its embedding and of the preceding step's
output. One softmax covers those keys and a sentinel, whose probability goes to the vocabulary.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.model.architecture import MAX_POINTER_WINDOW, Architecture, FloatArray, Weights
from engine.tokens import UNKNOWN_ID, IntArray

RECENCY_SCALE = 0.25  # an attention score includes slope * RECENCY_SCALE * log(1 + distance)
_RECENCY_BY_POSITION = RECENCY_SCALE * np.log1p(  # the newest position is last
    np.arange(MAX_POINTER_WINDOW, dtype=np.float32)[::-1]
)
_MAX_SCORE = 60.0  # nats above the sentinel; a sum of larger weights could overflow float32
_MIN_WEIGHT = 1e-37  # keeps logarithms finite
_SPARE_CAPACITY = 64  # tokens; avoids reallocating the cache at each step


class PointerAttention(NamedTuple):
    """Attention over past tokens, unnormalized: the sentinel has weight 1."""

    weights: FloatArray  # [..., past]
    tokens: IntArray  # [..., past]; broadcasts against `weights`

    def compute_probabilities(self) -> FloatArray:
        """Return the probability of copying from each past position: [..., past]."""
        probabilities: FloatArray = self.weights / (1 + self.weights.sum(axis=-1, keepdims=True))
        return probabilities

    def select_positions(self, mask: NDArray[np.bool_]) -> PointerAttention:
        """Return the attention, [selected, past], where `mask`, [steps, rows], is True."""
        return PointerAttention(self.weights[mask], self.tokens[mask.nonzero()[1]])

    def mix_into(
        self, logits: FloatArray, totals: FloatArray, required_tokens: IntArray | None
    ) -> None:
        """Turn the vocabulary's `logits`, [vocabulary] or [rows, vocabulary], into the mixture's.

        `totals` is each row's sum of `exp(logits)`, which corresponds to the sentinel's weight.
        If `required_tokens`, [count, rows], is given, other tokens are skipped for speed.
        """
        if logits.ndim == 1:
            indices, weights = self.tokens, self.weights * totals
        elif required_tokens is None:
            indices = (self.tokens + np.arange(0, logits.size, logits.shape[1])[:, None]).ravel()
            weights = (self.weights * totals[:, None]).ravel()
        else:
            is_required = (self.tokens == required_tokens[..., None]).any(axis=0)
            rows, positions = np.divmod(np.flatnonzero(is_required), is_required.shape[1])
            indices = rows * logits.shape[1] + self.tokens[rows, positions]
            weights = self.weights[rows, positions] * totals[rows]
        flat_logits = logits.reshape(-1, copy=False)
        flat_logits[indices] = np.exp(flat_logits[indices])
        np.add.at(flat_logits, indices, weights)  # a token may be at several positions
        flat_logits[indices] = np.log(flat_logits[indices] + _MIN_WEIGHT)


class PointerCache:
    """The keys and ids of the most recent tokens of each row, like a key-value cache."""

    def __init__(self, architecture: Architecture, weights: Weights, row_count: int) -> None:
        self._architecture, self._weights = architecture, weights
        self._keys = np.empty((row_count, 0, architecture.key_size), np.float32)
        self._tokens = np.empty((row_count, 0), np.int32)
        self._length = 0
        # The last output's term of the next token's key.
        self._pending_key: FloatArray | None = None

    def select_rows(self, rows: IntArray) -> PointerCache:
        """Return a copy that has only `rows`, which may repeat."""
        cache = copy(self)
        cache._keys, cache._tokens = self._keys[rows], self._tokens[rows]
        cache._pending_key = None if self._pending_key is None else self._pending_key[rows]
        return cache

    def attend_sequence(self, features: FloatArray, tokens: IntArray) -> PointerAttention:
        """Append `tokens`, [rows, steps], and attend from `features`, [rows, steps, hidden].

        The result has weights of [steps, rows, past] and tokens of [rows, past].
        """
        architecture, weights = self._architecture, self._weights
        (row_count, step_count), key_size = tokens.shape, architecture.key_size
        projected = features.reshape(row_count * step_count, -1).dot(weights["pointer"].T)
        projected = (projected + weights["pointer_bias"]).reshape(row_count, step_count, -1)
        queries, output_keys = projected[..., :key_size], projected[..., key_size:-2]
        sentinel_scores, recency_slopes = projected[..., -2:-1], projected[..., -1:]

        embeddings = weights["embedding"][tokens.reshape(-1)] * architecture.input_scale
        keys = embeddings.dot(weights["pointer_token"].T).reshape(row_count, step_count, key_size)
        keys[:, 1:] += output_keys[:, :-1]
        if self._pending_key is None:  # no output precedes the first token, so it is masked
            tokens = np.where(np.arange(step_count) > 0, tokens, UNKNOWN_ID)
        else:
            keys[:, 0] += self._pending_key
        self._pending_key = output_keys[:, -1]
        keys, past_tokens = self._append(keys, tokens, step_count)

        positions = np.arange(past_tokens.shape[1])
        distances = positions[-step_count:, None] - positions
        scores = (queries * key_size**-0.5) @ keys.mT
        scores += recency_slopes * RECENCY_SCALE * np.log1p(np.abs(distances), dtype=np.float32)
        is_outside_window = (distances < 0) | (distances >= architecture.pointer)
        np.copyto(scores, -np.inf, where=is_outside_window | (past_tokens == UNKNOWN_ID)[:, None])
        scores -= np.maximum(sentinel_scores, scores.max(axis=2, keepdims=True) - _MAX_SCORE)
        return PointerAttention(np.exp(scores, out=scores).swapaxes(0, 1), past_tokens)

    def attend_token(self, features: FloatArray, token: int) -> PointerAttention:
        """Do `attend_sequence` for one row and one step, with the minimum of NumPy calls."""
        weights, window = self._weights, self._architecture.pointer
        key_size = self._keys.shape[2]
        projected = weights["pointer"].dot(features)
        projected += weights["pointer_bias"]
        key = weights["pointer_token"].dot(weights["embedding"][token])
        key *= self._architecture.input_scale
        if self._pending_key is None:
            token = UNKNOWN_ID
        else:
            key += self._pending_key[0]
        self._pending_key = projected[None, key_size:-2]
        keys, past_tokens = self._append(key, token, 1)
        keys, past_tokens = keys[0, -window:], past_tokens[0, -window:]

        scores = keys.dot(projected[:key_size] * key_size**-0.5)
        scores += projected.item(-1) * _RECENCY_BY_POSITION[-len(past_tokens) :]
        scores[past_tokens == UNKNOWN_ID] = -np.inf
        scores -= max(projected.item(-2), scores.item(scores.argmax()) - _MAX_SCORE)
        # Indexing with `intp` avoids a conversion at each use.
        return PointerAttention(np.exp(scores, out=scores), past_tokens.astype(np.intp))

    def _append(
        self, keys: FloatArray, tokens: IntArray | int, step_count: int
    ) -> tuple[FloatArray, IntArray]:
        """Store the new entries, and return them after the older ones inside the window."""
        retained_count = min(self._length, self._architecture.pointer)
        if self._length + step_count > self._tokens.shape[1]:
            retained = slice(self._length - retained_count, self._length)
            padding = (0, step_count + _SPARE_CAPACITY)
            self._keys = np.pad(self._keys[:, retained], ((0, 0), padding, (0, 0)))
            self._tokens = np.pad(self._tokens[:, retained], ((0, 0), padding))
            self._length = retained_count
        start, end = self._length, self._length + step_count
        self._keys[:, start:end], self._tokens[:, start:end] = keys, tokens
        self._length = end
        visible = slice(start - retained_count, end)
        return self._keys[:, visible], self._tokens[:, visible]
