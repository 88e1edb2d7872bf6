"""The network as a model of stock layers, which plain Keras loads without this package."""

from pathlib import Path

import keras
from keras import ops

from engine.model import Snapshot
from engine.model.architecture import hash_ngrams
from engine.training.planning.plan import Plan
from engine.training.steps.network import (
    Network,
    Tensor,
    compute_pointer_keys,
    compute_pointer_weights,
)
from engine.training.steps.step import use_device


def save_stock_model(snapshot: Snapshot, path: Path) -> None:
    with use_device(gpu=False):
        _build_stock_model(snapshot).save(path)


def _build_stock_model(snapshot: Snapshot) -> keras.Model:
    """Map token ids [batch, sequence], and any voice ids [batch], to probabilities."""
    architecture = snapshot.architecture
    network = Network(architecture, Plan().step_config)
    for name, variable in network.named_variables.items():
        variable.assign(snapshot.weights[name])
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    inputs = {"tokens": tokens}
    if architecture.voices:
        inputs["voice"] = keras.Input((), dtype="int32", name="voice")
    batch = dict(inputs)
    if architecture.ngram_buckets:
        context = [tokens]
        for _ in range(architecture.context_length - 1):
            padded = ops.pad(context[-1], ((0, 0), (1, 0)), constant_values=snapshot.boundary_id)
            context.append(padded[:, :-1])
        batch["ngrams"] = ops.stack(hash_ngrams(context, architecture.ngram_buckets), axis=-1)
    features, _ = network.compute_features(batch, [None] * architecture.layers)
    *projection_names, output_name = architecture.head_weight_names
    x = features
    for name in projection_names:
        x = _apply_dense(snapshot, x, name)
    probabilities = ops.softmax(_apply_dense(snapshot, x, output_name, "output_bias"))
    if architecture.pointer:
        probabilities = _mix_pointer(snapshot, network, tokens, features, probabilities)
    return keras.Model(list(inputs.values()) if architecture.voices else tokens, probabilities)


def _apply_dense(
    snapshot: Snapshot, x: Tensor, matrix_name: str, bias_name: str | None = None
) -> Tensor:
    """Apply a new Dense layer that holds the named weights of `snapshot`."""
    matrix = snapshot.weights[matrix_name]
    layer = keras.layers.Dense(len(matrix), use_bias=bool(bias_name), name=f"dense_{matrix_name}")
    x = layer(x)
    layer.set_weights([matrix.T, snapshot.weights[bias_name]] if bias_name else [matrix.T])
    return x


def _mix_pointer(
    snapshot: Snapshot, network: Network, tokens: Tensor, features: Tensor, probabilities: Tensor
) -> Tensor:
    """Return the mixture of the softmax's `probabilities` and the pointer's distribution."""
    architecture = snapshot.architecture
    next_tokens = ops.pad(tokens, ((0, 0), (0, 1)))[:, 1:]
    projections = _apply_dense(snapshot, features, "pointer", "pointer_bias")
    embedded = network.embeddings["embedding"](next_tokens) * architecture.input_scale
    keys = compute_pointer_keys(projections, _apply_dense(snapshot, embedded, "pointer_token"))
    key_tokens = ops.cast(next_tokens, "float32")
    positions = ops.cumsum(key_tokens * 0.0 + 1.0, axis=1)
    distances = ops.expand_dims(positions, 2) - ops.expand_dims(positions, 1) - 1.0
    sentinel, attention = compute_pointer_weights(
        projections, keys, key_tokens, distances, architecture.pointer
    )
    sentinel = ops.expand_dims(sentinel, 2)
    copy_weights = ops.matmul(attention, ops.one_hot(next_tokens, architecture.vocabulary))
    total_weight = sentinel + ops.sum(attention, axis=2, keepdims=True)
    return (sentinel * probabilities + copy_weights) / total_weight
