"""The Keras network: token and voice embeddings, LSTM layers, RMS norm, output, pointer.

A voice is a learned embedding of a text's source, added to every input. The pointer is the pointer
sentinel mixture of Merity and others (2016): attention over earlier tokens, which it can copy.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from math import prod
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from engine.model import Architecture
from engine.model.architecture import NORM_EPSILON
from engine.model.pointer import RECENCY_SCALE
from engine.training.data.noise import DropoutNoise
from engine.training.planning.plan import StepConfig

Tensor = Any  # of whichever backend is in use
Tensors = Mapping[str, Tensor]


def _matmul_transposed(x: Tensor, matrix: Tensor) -> Tensor:
    return ops.matmul(x, ops.transpose(matrix))


class Network(keras.layers.Layer):  # type: ignore[misc]
    """`named_variables` has the names of `Architecture.weight_shapes`, and starts as zeros.

    `create_lstm` and `matmul_transposed` let a training step substitute faster equivalents.
    """

    def __init__(
        self,
        architecture: Architecture,
        config: StepConfig,
        create_lstm: Callable[..., Any] = layers.LSTM,
        matmul_transposed: Callable[[Tensor, Tensor], Tensor] = _matmul_transposed,
    ) -> None:
        super().__init__(name="network")
        self.architecture, self.config = architecture, config
        self.matmul_transposed = matmul_transposed
        shapes = architecture.weight_shapes
        self.embeddings: dict[str, Any] = {
            name: layers.Embedding(*shapes[name], embeddings_initializer="zeros", name=name)
            for name in ("embedding", "ngrams", "voices")
            if name in shapes
        }
        variables: dict[str, Any] = {}
        for name, layer in self.embeddings.items():
            layer.build()
            variables[name] = layer.embeddings
        self.lstms = []
        for index in range(architecture.layers):
            layer = create_lstm(
                architecture.hidden,
                return_sequences=True,
                return_state=True,
                kernel_initializer="zeros",
                recurrent_initializer="zeros",
                unit_forget_bias=False,
                name=f"lstm{index}",
            )
            layer.build((None, None, shapes[f"lstm{index}.kernel"][0]))
            self.lstms.append(layer)
            for name, weight in zip(("kernel", "recurrent", "bias"), layer.weights, strict=True):
                variables[f"lstm{index}.{name}"] = weight
        for name, shape in shapes.items():
            if name not in variables:
                variables[name] = self.add_weight(shape=shape, initializer="zeros", name=name)
        self.named_variables = {name: variables[name] for name in shapes}
        self.noise = DropoutNoise(architecture, config)
        self._noise_pool = ops.convert_to_tensor(self.noise.create_pool())
        self.built = True

    def slice_dropout_noise(self, batch: Tensors) -> dict[str, Tensor]:
        """Return the noise for `compute_loss`, from the pool offsets in `batch`."""
        return {
            name: ops.reshape(ops.slice(self._noise_pool, [batch[name][0]], [prod(shape)]), shape)
            for name, shape in self.noise.shapes.items()
        }

    def compute_features(self, batch: Tensors, states: list[Any]) -> tuple[Tensor, list[Any]]:
        """Return the last layer's output, [batch, sequence, hidden], and each layer's h and c."""
        regularization = self.config.regularization
        x = self.embeddings["embedding"](batch["tokens"]) * self.architecture.input_scale
        if "ngrams" in self.embeddings:
            x += ops.sum(self.embeddings["ngrams"](batch["ngrams"]), axis=2)
        x = _apply_dropout(x, batch.get("token_noise"), regularization.token_dropout)
        x = _apply_dropout(x, batch.get("input_noise"), regularization.input_dropout)
        if "voices" in self.embeddings:
            x += ops.expand_dims(self.embeddings["voices"](batch["voice"]), 1)
        next_states = []
        for index, (lstm, state) in enumerate(zip(self.lstms, states, strict=True)):
            y, *next_state = lstm(x, initial_state=state, training=True)
            next_states.append(next_state)
            x = x + y if index and self.architecture.norm else y
            if self.architecture.norm and lstm is self.lstms[-1]:
                x *= ops.rsqrt(ops.mean(x * x, axis=-1, keepdims=True) + NORM_EPSILON)
            x = _apply_dropout(x, batch.get(f"output_noise{index}"), regularization.output_dropout)
        return x, next_states

    def compute_loss(self, weights: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        """Return the loss of `batch` under `weights`, and the state to carry to the next batch."""
        weights, rate = dict(weights), self.config.regularization.weight_dropout
        for index in range(len(self.lstms)):  # DropConnect on the recurrent weights, as in AWD-LSTM
            name = f"lstm{index}.recurrent"
            weights[name] = _apply_dropout(weights[name], batch.get(f"weight_noise{index}"), rate)
        state = batch["state"] * ops.reshape(batch["carry"], (-1, 1, 1, 1))
        states = [ops.unstack(layer, axis=1) for layer in ops.unstack(state, axis=1)]
        mapping = [(self.named_variables[name], weight) for name, weight in weights.items()]
        with keras.StatelessScope(mapping):
            x, states = self.compute_features(batch, states)
        carried = {"state": ops.stack([ops.stack(layer, axis=1) for layer in states], axis=1)}

        x = ops.reshape(x, (-1, x.shape[-1]))
        *projections, output = (weights[name] for name in self.architecture.head_weight_names)
        projected = reduce(self.matmul_transposed, projections, x)
        if "negatives" in batch:
            losses = self._compute_sampled_losses(projected, output, weights["output_bias"], batch)
        else:
            losses = self._compute_full_losses(projected, output, weights["output_bias"], batch)
        losses = ops.reshape(losses, batch["targets"].shape)
        if self.architecture.pointer:
            losses, carried["memory"] = self._mix_pointer(losses, x, weights, batch)
        return ops.sum(losses * batch["weights"]) * self.config.loss_scale, carried

    def _compute_full_losses(
        self, x: Tensor, matrix: Tensor, bias: Tensor, batch: Tensors
    ) -> Tensor:
        logits = self.matmul_transposed(x, matrix) + bias
        is_target = _build_match_mask(
            batch["targets"], np.arange(logits.shape[1], dtype=np.float32)
        )
        return ops.logsumexp(logits, axis=1) - ops.sum(ops.where(is_target, logits, 0.0), axis=1)

    def _compute_sampled_losses(
        self, x: Tensor, matrix: Tensor, bias: Tensor, batch: Tensors
    ) -> Tensor:
        """Apply the sampled softmax (Jean and others, 2015) to the target and the negatives.

        The result has that loss's gradient, but its value estimates the full softmax's loss. The
        sampled value is too low for a rare target, which would teach a pointer not to copy it.
        """
        negatives, targets = batch["negatives"], ops.reshape(batch["targets"], (-1,))
        target_logits = ops.sum(x * ops.take(matrix, targets, axis=0), axis=1)
        target_logits += ops.take(bias, targets)
        negative_logits = self.matmul_transposed(x, ops.take(matrix, negatives, axis=0))
        negative_logits += ops.take(bias, negatives) - batch["negative_log_probabilities"]
        negative_logits = ops.where(_build_match_mask(targets, negatives), -1e9, negative_logits)
        margins = ops.logsumexp(negative_logits, axis=1) - target_logits
        losses = ops.softplus(margins + ops.reshape(batch["target_log_probabilities"], (-1,)))
        return losses + ops.stop_gradient(ops.softplus(margins) - losses)

    def _mix_pointer(
        self, softmax_losses: Tensor, x: Tensor, weights: Tensors, batch: Tensors
    ) -> tuple[Tensor, Tensor]:
        """Return the losses of the mixture of softmax and pointer, and the next batch's memory."""
        (batch_size, length), window = softmax_losses.shape, self.architecture.pointer
        memory = batch["memory"] * ops.reshape(batch["carry"], (-1, 1, 1))
        projections = self.matmul_transposed(x, weights["pointer"]) + weights["pointer_bias"]
        embedded = ops.take(weights["embedding"], ops.reshape(batch["targets"], (-1,)), axis=0)
        embedded *= self.architecture.input_scale
        token_keys = self.matmul_transposed(embedded, weights["pointer_token"])
        projections = ops.reshape(projections, (batch_size, length, -1))
        new_keys = compute_pointer_keys(
            projections, ops.reshape(token_keys, (batch_size, length, -1))
        )
        keys = ops.concatenate([memory[..., :-1], new_keys], axis=1)
        targets = batch["pointer_targets"]
        key_tokens = ops.concatenate([memory[..., -1], targets], axis=1)
        distances = np.subtract.outer(np.arange(length) + window - 1, np.arange(window + length))
        sentinel, attention = compute_pointer_weights(
            projections, keys, key_tokens, distances.astype(np.float32), window
        )
        is_target = ops.equal(ops.expand_dims(targets, 2), ops.expand_dims(key_tokens, 1))
        copy_weight = ops.sum(ops.where(is_target, attention, 0.0), axis=2)
        target_weight = sentinel * ops.exp(-softmax_losses) + copy_weight
        losses = ops.log(sentinel + ops.sum(attention, axis=2)) - ops.log(target_weight + 1e-30)
        return losses, ops.concatenate([keys, ops.expand_dims(key_tokens, 2)], axis=2)[:, length:]


def get_carried_shapes(architecture: Architecture, batch_size: int) -> dict[str, tuple[int, ...]]:
    """Return the shapes of what one batch carries to the next.

    "state" has each layer's h and c. "memory" has the pointer's keys, each with its token id last.
    """
    shapes: dict[str, tuple[int, ...]] = {
        "state": (batch_size, architecture.layers, 2, architecture.hidden)
    }
    if architecture.pointer:
        shapes["memory"] = (batch_size, architecture.pointer, architecture.key_size + 1)
    return shapes


def compute_pointer_keys(projections: Tensor, token_keys: Tensor) -> Tensor:
    """Add `token_keys` to the key in `projections`: [query, key, sentinel score, recency slope]."""
    return projections[..., token_keys.shape[-1] : -2] + token_keys


def compute_pointer_weights(
    projections: Tensor, keys: Tensor, key_tokens: Tensor, distances: Tensor, window: int
) -> tuple[Tensor, Tensor]:
    """Return unnormalized attention weights, as in `engine.model.pointer`.

    The first result is the sentinel's, [batch, sequence], and the second [batch, sequence, keys].
    """
    key_size, sentinel_score = keys.shape[-1], projections[..., -2]
    scores = ops.einsum("bsk,bpk->bsp", projections[..., :key_size] * key_size**-0.5, keys)
    scores += projections[..., -1:] * (RECENCY_SCALE * ops.log1p(ops.abs(distances)))
    in_window = ops.logical_and(
        ops.greater_equal(distances, 0.0), ops.less(distances, float(window))
    )
    scores = ops.where(
        ops.logical_and(in_window, ops.expand_dims(key_tokens > 0.0, 1)), scores, -1e9
    )
    max_score = ops.stop_gradient(ops.maximum(ops.max(scores, axis=2), sentinel_score))
    return ops.exp(sentinel_score - max_score), ops.exp(scores - ops.expand_dims(max_score, 2))


def _build_match_mask(targets: Tensor, tokens: Tensor) -> Tensor:
    """Return [targets, tokens]. It compares floats, as TensorFlow compares integers on the host."""
    return ops.equal(
        ops.reshape(ops.cast(targets, "float32"), (-1, 1)), ops.cast(tokens, "float32")
    )


def _apply_dropout(x: Tensor, noise: Tensor | None, rate: float) -> Tensor:
    """Apply inverted dropout. `noise` is uniform int8, so `rate` is rounded to 256ths."""
    if noise is None:
        return x
    threshold = round(rate * 256)
    mask = ops.cast(noise, "float32") >= threshold - 128.0
    return x * (ops.cast(mask, "float32") * (256 / (256 - threshold)))
