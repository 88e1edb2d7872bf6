"""The network's forward pass in NumPy, for generation and scoring without TensorFlow.

A context is the tokens that are embedded into the input of one step, newest first. Every
next-token distribution, whether it is sampled or scored, comes from `compute_logits`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod, sqrt
from typing import Any, NamedTuple

import numpy as np

from engine.model.architecture import NORM_EPSILON, Architecture, FloatArray, Weights, hash_ngrams
from engine.model.line_count_prior import LineCountPrior
from engine.model.pointer import PointerAttention, PointerCache
from engine.tokens import START_ID, UNKNOWN_ID, IntArray

# The activations that can be recorded for an LSTM cell. "value" is the tanh of the cell state.
LSTM_SIGNAL_NAMES = ("value", "input gate", "forget gate", "output gate")

_HALF = np.array(0.5, np.float32)  # as an operand, an array is faster than a Python float
_MAX_BLOCK_ROWS = 256  # the gates of this many rows stay in the CPU cache
_MAX_BLOCK_LOGITS = 1 << 16  # the exponentials of this many logits do too
_MAX_CACHED_PROJECTIONS = 4096


class _LayerWeights(NamedTuple):
    kernel: FloatArray
    recurrent: FloatArray
    bias: FloatArray


class InferenceModel:
    """The stateless part of the forward pass, with weights laid out for few NumPy calls."""

    def __init__(
        self, architecture: Architecture, weights: Weights, line_count_prior: LineCountPrior | None
    ) -> None:
        self.architecture = architecture
        self.weights = weights
        self.layers = [
            _LayerWeights(
                *(_fuse_gates(weights[f"lstm{index}.{name}"]) for name in _LayerWeights._fields)
            )
            for index in range(architecture.layers)
        ]
        self._head_matrices = [weights[name].T for name in architecture.head_weight_names]
        self._head_bias = weights["output_bias"]
        self._line_count_prior = line_count_prior

    def embed(self, context: Sequence[Any] | IntArray, voice_embedding: FloatArray) -> FloatArray:
        """Return the sum of the token, voice and n-gram embeddings: [..., embedding]."""
        x: FloatArray = self.weights["embedding"].take(context[0], axis=0)
        x *= self.architecture.input_scale
        x += voice_embedding
        if bucket_count := self.architecture.ngram_buckets:
            for row in hash_ngrams(list(context), bucket_count):
                x += self.weights["ngrams"].take(row, axis=0)
        return x

    def compute_logits(
        self,
        features: FloatArray,
        attention: PointerAttention | None,
        line_counts: IntArray | int,
        targets: IntArray | None = None,
    ) -> FloatArray:
        """Return the next token's logits: output head, pointer mixture, then line-count prior.

        `features` is [hidden] or [rows, hidden]. `line_counts` is the number of completed lines
        in each row's item. With `targets`, [rows], the logits are normalized to log probabilities,
        but only those of `targets` and of `UNKNOWN_ID` may be read.
        """
        logits, prior = features, self._line_count_prior
        for matrix in self._head_matrices:
            logits = logits.dot(matrix)
        logits += self._head_bias
        if attention or targets is not None:
            required_tokens = None if targets is None else self._list_required_tokens(targets)
            totals = _compute_softmax_denominators(logits)
            if attention:
                attention.mix_into(logits, totals, required_tokens)
            if required_tokens is not None:
                if attention:
                    totals *= 1 + attention.weights.sum(axis=1)
                logits[np.arange(len(logits)), required_tokens] -= np.log(totals)
        if prior:
            prior.adjust_logits(logits, line_counts)
        return logits

    def _list_required_tokens(self, targets: IntArray) -> IntArray:
        """Return the tokens whose logits scoring or the line-count prior reads: [count, rows]."""
        prior = self._line_count_prior
        fixed_tokens = (UNKNOWN_ID, START_ID, prior.end_token) if prior else (UNKNOWN_ID,)
        return np.array([targets, *(np.full_like(targets, token) for token in fixed_tokens)])


def _compute_softmax_denominators(logits: FloatArray) -> FloatArray:
    """Subtract each row's maximum from `logits` in place, and return its sum of `exp(logits)`."""
    if logits.ndim == 1:
        logits -= logits.item(logits.argmax())  # faster than `max` for one row
        total: FloatArray = np.add.reduce(np.exp(logits))
        return total
    totals = np.empty(len(logits), np.float32)
    block_size = max(1, _MAX_BLOCK_LOGITS // logits.shape[1])
    for start in range(0, len(logits), block_size):
        block = logits[start : start + block_size]
        # On short rows, `argmax` and a gather are faster than `max`.
        block -= block[np.arange(len(block)), block.argmax(axis=1), None]
        totals[start : start + block_size] = np.exp(block).sum(axis=1)
    return totals


def _fuse_gates(weight: FloatArray) -> FloatArray:
    """Reorder and scale `weight` so that one tanh call serves all four gates.

    sigmoid(x) = (1 + tanh(x / 2)) / 2, so the three sigmoid gates are halved and made adjacent.
    """
    input_gate, forget_gate, candidate, output_gate = np.split(weight, 4, axis=-1)
    return np.concatenate([input_gate / 2, forget_gate / 2, output_gate / 2, candidate], axis=-1)


def _apply_rms_norm(x: FloatArray) -> FloatArray:
    if x.ndim == 1:
        return x / sqrt(float(x.dot(x)) / len(x) + NORM_EPSILON)
    normalized: FloatArray = x / np.sqrt(np.vecdot(x, x)[..., None] / x.shape[-1] + NORM_EPSILON)
    return normalized


class _LayerState:
    """One LSTM layer's hidden and cell state, updated in place."""

    def __init__(self, index: int, weights: _LayerWeights, batch_shape: tuple[int, ...]) -> None:
        size = len(weights.recurrent)
        self._index = index
        self._kernel, self._recurrent, self._bias = weights
        self.state = np.zeros((2, *batch_shape, size), np.float32)  # h and c
        gates = np.empty((*batch_shape, 4 * size), np.float32)
        gate_views = (gates[..., gate * size : (gate + 1) * size] for gate in range(4))
        self._views = (*self.state, gates, gates[..., : 3 * size], *gate_views)

    def project_input(self, x: FloatArray) -> FloatArray:
        """Return the input's term of the gates, [..., 4 * hidden], for `x` of [..., input]."""
        if x.ndim > 2:  # `dot` calls BLAS only for up to two dimensions
            rows = x.reshape(-1, x.shape[-1])
            return self.project_input(rows).reshape(*x.shape[:-1], len(self._bias))
        projected: FloatArray = x.dot(self._kernel)
        projected += self._bias
        return projected

    def run_step(self, projected: FloatArray) -> FloatArray:
        """Advance by one step and return `h`, which the next step overwrites."""
        h, c, gates, sigmoid_gates, input_gate, forget_gate, output_gate, candidate = self._views
        h.dot(self._recurrent, gates)
        gates += projected
        np.tanh(gates, gates)
        sigmoid_gates *= _HALF
        sigmoid_gates += _HALF
        c *= forget_gate
        candidate *= input_gate
        c += candidate
        np.tanh(c, h)
        h *= output_gate
        return h

    def run_sequence(self, projected: FloatArray, signals: FloatArray | None) -> FloatArray:
        """Advance along the first axis of `projected`, and return `h` after each step."""
        _, c, _, _, input_gate, forget_gate, output_gate, _ = self._views
        outputs = np.empty((len(projected), *c.shape), np.float32)
        for step, step_input in enumerate(projected):
            outputs[step] = self.run_step(step_input)
            if signals is not None:
                signals[self._index, step] = np.tanh(c), input_gate, forget_gate, output_gate
        return outputs


class InferenceState:
    """The recurrent state and pointer cache of one sequence, or of a batch of rows."""

    def __init__(
        self,
        model: InferenceModel,
        voice_embedding: FloatArray,
        batch_shape: tuple[int, ...] | None = None,
    ) -> None:
        """Start from zeros. `batch_shape` is () for one sequence, or (rows,).

        `voice_embedding` is [embedding] or [rows, embedding], and sets the default `batch_shape`.
        """
        architecture = model.architecture
        batch_shape = voice_embedding.shape[:-1] if batch_shape is None else batch_shape
        self._model, self._voice_embedding = model, voice_embedding
        self._row_count = prod(batch_shape)
        self._layers = [
            _LayerState(index, weights, batch_shape) for index, weights in enumerate(model.layers)
        ]
        self._first_layer, *self._upper_layers = self._layers
        self._uses_norm = architecture.norm
        self._pointer_cache: PointerCache | None = None
        if architecture.pointer:
            self._pointer_cache = PointerCache(architecture, model.weights, self._row_count)
        self._cached_projections: dict[tuple[int, ...], FloatArray] = {}

    def select_rows(self, rows: IntArray | int) -> InferenceState:
        """Return a copy that has only `rows`, which may repeat and must share a voice.

        An int gives the state of one sequence. Such a state is itself row 0.
        """
        selected = InferenceState(self._model, self._voice_embedding, np.shape(rows))
        for source, target in zip(self._layers, selected._layers, strict=True):
            source.state.reshape(2, self._row_count, -1).take(rows, 1, target.state, "clip")
        if self._pointer_cache:
            selected._pointer_cache = self._pointer_cache.select_rows(np.atleast_1d(rows))
        return selected

    def forward_sequence(
        self, contexts: IntArray, signals: FloatArray | None = None
    ) -> tuple[FloatArray, PointerAttention | None]:
        """Advance over `contexts`, [context_length, steps, *batch_shape].

        Return the features, [steps, *batch_shape, hidden], and the pointer's attention. If given,
        `signals`, [layers, steps, signals, *batch_shape, hidden], receives the activations.
        """
        x = self._model.embed(contexts, self._voice_embedding)
        run_layer = partial(_LayerState.run_sequence, signals=signals)
        features = self._forward_layers(self._first_layer.project_input(x), run_layer)
        step_count = len(features)
        if not (self._pointer_cache and step_count):
            return features, None
        row_features = features.reshape(step_count, self._row_count, -1).swapaxes(0, 1)
        row_tokens = contexts[0].reshape(step_count, -1).T
        return features, self._pointer_cache.attend_sequence(row_features, row_tokens)

    def forward_token(self, context: tuple[int, ...], line_count: int) -> FloatArray:
        """Advance one sequence by one token, and return the next token's logits.

        The overhead of each NumPy call dominates here, so the first layer's input is cached.
        """
        projected = self._cached_projections.get(context)
        if projected is None:
            if len(self._cached_projections) > _MAX_CACHED_PROJECTIONS:
                self._cached_projections.clear()
            x = self._model.embed(context, self._voice_embedding)
            projected = self._cached_projections[context] = self._first_layer.project_input(x)
        features = self._forward_layers(projected, _LayerState.run_step)
        cache = self._pointer_cache
        attention = cache.attend_token(features, context[0]) if cache else None
        return self._model.compute_logits(features, attention, line_count)

    def fork_rows(
        self, rows: IntArray, contexts: IntArray, line_counts: IntArray
    ) -> tuple[InferenceState, FloatArray]:
        """Return a copy of `rows` that has advanced by one token each, and its logits.

        `contexts` is [context_length, rows], and the logits are [rows, vocabulary].
        """
        if len(rows) <= _MAX_BLOCK_ROWS or self._pointer_cache:
            fork = self.select_rows(rows)
            features, attention = fork.forward_sequence(contexts[:, None])
            if attention:
                attention = PointerAttention(attention.weights[0], attention.tokens)
            return fork, self._model.compute_logits(features[0], attention, line_counts)
        fork, block_logits = InferenceState(self._model, self._voice_embedding, rows.shape), []
        for start in range(0, len(rows), _MAX_BLOCK_ROWS):
            block = slice(start, start + _MAX_BLOCK_ROWS)
            block_state, logits = self.fork_rows(
                rows[block], contexts[:, block], line_counts[block]
            )
            block_logits.append(logits)
            for target, source in zip(fork._layers, block_state._layers, strict=True):
                target.state[:, block] = source.state
        return fork, np.concatenate(block_logits)

    def _forward_layers(
        self, projected: FloatArray, run_layer: Callable[[_LayerState, FloatArray], FloatArray]
    ) -> FloatArray:
        """Return the features for the first layer's `projected` input.

        The first layer has no residual connection, because its input has another size.
        """
        x = run_layer(self._first_layer, projected)
        for layer in self._upper_layers:
            output = run_layer(layer, layer.project_input(x))
            x = x + output if self._uses_norm else output
        return _apply_rms_norm(x) if self._uses_norm else x
