"""The training step for TensorFlow on a CPU.

It is data parallel: each core takes a shard of the batch, whose gradient is one XLA program.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import tensorflow as tf

from engine.model import Architecture
from engine.model.threads import count_cpu_cores
from engine.training.data.batches import Batch
from engine.training.planning.machine import count_shards, has_bfloat16
from engine.training.planning.plan import StepConfig
from engine.training.steps.network import Network, Tensor, Tensors
from engine.training.steps.optimizer import apply_sam_perturbation, get_weight_name
from engine.training.steps.sparse import reduce_table_sizes, select_sparse_tables
from engine.training.steps.step import Step, use_device
from engine.training.steps.xla.lstm import TunedLSTM
from engine.training.steps.xla.ops import matmul_transposed

_jit_compile = partial(tf.function, jit_compile=True, autograph=False)


class _SparseVariable(NamedTuple):
    """A weight or an optimizer slot of a `SparseTable`."""

    rows_key: str  # the batch's key for the rows of `full` that `compact` holds
    compact: Any
    full: Any


class TunedStep(Step):
    def __init__(self, architecture: Architecture, config: StepConfig) -> None:
        self._shard_count = count_shards(config.batch.size, count_cpu_cores())
        self._sparse_variables: list[_SparseVariable] = []
        self._traced_step: Any = None
        dtype = tf.bfloat16 if config.optimizer.bfloat16 and has_bfloat16() else tf.float32
        tables = select_sparse_tables(architecture, config.batch)
        with use_device(gpu=False):
            network = Network(
                reduce_table_sizes(architecture, tables),
                config,
                create_lstm=partial(TunedLSTM, matmul_dtype=dtype),
                matmul_transposed=partial(matmul_transposed, dtype=dtype),
            )
            super().__init__(architecture, network, gpu=False)
            for table in tables:
                for key, compact in self._variables.items():
                    if get_weight_name(key) in table.weight_names:
                        full = tf.Variable(tf.zeros((table.full_size, *compact.shape[1:])))
                        self._variables[key] = full
                        self._sparse_variables.append(
                            _SparseVariable(table.size_field, compact, full)
                        )

    def _prepare_batch(self, batch: Batch) -> Batch:
        arrays = batch.rows | batch.shared
        for table in self._sparse_tables:
            arrays |= table.remap_indices(arrays)
        with use_device(gpu=False):
            tensors = {name: tf.constant(array) for name, array in arrays.items()}
        rows = {name: tensors.pop(name) for name in batch.rows}
        return Batch(rows, tensors, batch.token_count)

    def _train_on_batch(self, batch: Batch, learning_rate: float) -> float:
        inputs = batch.rows, batch.shared, tf.constant(learning_rate, tf.float32)
        if self._traced_step is None:
            function = tf.function(self._run_step, autograph=False)
            self._traced_step = function.get_concrete_function(*inputs)
        return float(self._traced_step(*inputs))

    def _run_step(self, rows: Tensors, shared: Tensors, learning_rate: Tensor) -> Tensor:
        network = self._network
        for rows_key, compact, full in self._sparse_variables:
            compact.assign(tf.gather(full, shared[rows_key]))
        weights = {
            name: variable.value.read_value() for name, variable in network.named_variables.items()
        }
        shared = {**shared, **network.slice_dropout_noise(shared)}
        rows = {**rows, **{name: shared[name] for name in network.noise.row_shapes}}
        rows |= {name: variable.value for name, variable in self._carried.items()}
        splits = {name: tf.split(tensor, self._shard_count) for name, tensor in rows.items()}
        shards = [
            {**shared, **{name: split[index] for name, split in splits.items()}}
            for index in range(self._shard_count)
        ]
        compute_gradients = _jit_compile(self._compute_gradients)

        def run_shards(weights: Tensors) -> Iterator[tuple[Any, ...]]:
            return zip(*(compute_gradients(weights, shard) for shard in shards), strict=True)

        losses, carried, gradients = run_shards(weights)
        if self._config.regularization.sam_radius:
            losses, carried, gradients = run_shards(_jit_compile(self._perturb)(weights, gradients))
        for name, variable in self._carried.items():
            variable.assign(tf.concat([shard[name] for shard in carried], 0))
        _jit_compile(self._apply_gradients)(gradients, learning_rate)
        for rows_key, compact, full in self._sparse_variables:
            full.scatter_update(tf.IndexedSlices(compact.value.read_value(), shared[rows_key]))
        return tf.add_n(losses)

    def _compute_gradients(self, weights: Tensors, shard: Tensors) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            loss, carried = self._network.compute_loss(weights, shard)
        gradients = tape.gradient(loss, weights)
        return loss, carried, {name: tf.convert_to_tensor(gradients[name]) for name in weights}

    def _perturb(self, weights: Tensors, shard_gradients: tuple[Tensors, ...]) -> Tensors:
        return apply_sam_perturbation(self._config, weights, _sum_gradients(shard_gradients))

    def _apply_gradients(self, shard_gradients: tuple[Tensors, ...], learning_rate: Tensor) -> None:
        variables, gradients = self._network.named_variables, _sum_gradients(shard_gradients)
        self._optimizer.learning_rate = learning_rate
        self._optimizer.apply([gradients[name] for name in variables], list(variables.values()))


def _sum_gradients(shard_gradients: tuple[Tensors, ...]) -> Tensors:
    return {
        name: tf.add_n([shard[name] for shard in shard_gradients]) for name in shard_gradients[0]
    }
