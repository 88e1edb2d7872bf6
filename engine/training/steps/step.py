"""The base class of both training steps: variables, prefetching, and restoring a checkpoint."""

from abc import ABC, abstractmethod
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import keras
import numpy as np

from engine.errors import UserError
from engine.model import Architecture, FloatArray, Weights
from engine.training.data.batches import Batch, Batches
from engine.training.steps.network import Network, get_carried_shapes
from engine.training.steps.optimizer import build_optimizer, compute_average, get_optimizer_slots
from engine.training.steps.sparse import select_sparse_tables


def use_device(gpu: bool) -> AbstractContextManager[Any]:
    """Return a device scope. Keras defaults to the GPU, even one that failed or was not chosen."""
    return nullcontext() if gpu else keras.device("cpu:0")


class Step(ABC):
    def __init__(self, architecture: Architecture, network: Network, gpu: bool) -> None:
        config = network.config
        self._network, self._config, self._gpu = network, config, gpu
        self._weight_names = architecture.weight_shapes.keys()
        self._sparse_tables = select_sparse_tables(architecture, config.batch)
        self._optimizer = build_optimizer(config, network, self._sparse_tables)
        # The recurrent state and the pointer's keys, which one batch passes to the next.
        self._carried = {
            name: keras.Variable("zeros", shape, "float32", trainable=False, name=name)
            for name, shape in get_carried_shapes(architecture, config.batch.size).items()
        }
        self._variables: dict[str, Any] = {  # by checkpoint key
            **network.named_variables,
            **get_optimizer_slots(self._optimizer, network),
            **self._carried,
            "iterations": self._optimizer.variables[0],
        }
        self._prefetcher = ThreadPoolExecutor(1, "batches")
        self._prefetched: dict[int, Future[Batch]] = {}
        self._is_compiled = False

    def start(self, batches: Batches, step_index: int, arrays: dict[str, FloatArray]) -> None:
        """Prepare for batch `step_index` of `batches`, and `restore` from `arrays`."""
        self._batches, self._prefetched = batches, {}
        if not self._is_compiled:  # a trial step compiles it before the run's clock starts
            self.train(step_index, learning_rate=0)
            self._is_compiled = True
        self.restore(arrays)

    def train(self, step_index: int, learning_rate: float) -> tuple[float, int]:
        """Train on batch `step_index`, and return its mean loss and its number of tokens."""
        batch = (self._prefetched.get(step_index) or self._prefetch(step_index)).result()
        self._prefetched = {step_index + 1: self._prefetch(step_index + 1)}
        with use_device(self._gpu):
            loss = self._train_on_batch(batch, learning_rate)
        return loss / self._config.loss_scale, batch.token_count

    def get_weights(self) -> Weights:
        """Return the weights to evaluate and save: the running average, where there is one."""
        weights = {name: self._read_variable(name) for name in self._weight_names}
        step_count = float(self._read_variable("iterations"))
        for name, weight in weights.items():
            if (key := f"{name}:average") in self._variables:
                weights[name] = compute_average(weight, self._read_variable(key), step_count)
        return weights

    def get_checkpoint_arrays(self) -> dict[str, FloatArray]:
        """Return the raw weights, the optimizer's state and the carried state."""
        return {key: self._read_variable(key) for key in self._variables}

    def restore(self, arrays: dict[str, FloatArray]) -> None:
        """Load a checkpoint's `arrays`. If they are only weights, all other state is zeroed."""
        expected_keys = self._variables if "iterations" in arrays else self._weight_names
        if mismatched_keys := arrays.keys() ^ expected_keys:
            raise UserError(
                "This model's checkpoint is damaged. These tensors are missing or unexpected: "
                f"{', '.join(sorted(mismatched_keys))}."
            )
        with use_device(self._gpu):
            for key, variable in self._variables.items():
                value = arrays[key] if key in arrays else np.zeros(variable.shape, np.float32)
                variable.assign(value.reshape(variable.shape))

    def _read_variable(self, key: str) -> FloatArray:
        with use_device(self._gpu):
            return np.asarray(self._variables[key].numpy(), np.float32)

    def _prefetch(self, step_index: int) -> Future[Batch]:
        return self._prefetcher.submit(
            lambda: self._prepare_batch(self._batches.get_batch(step_index))
        )

    def _prepare_batch(self, batch: Batch) -> Batch:
        """Preprocess `batch` in the prefetch thread, while the previous step runs."""
        return batch

    @abstractmethod
    def _train_on_batch(self, batch: Batch, learning_rate: float) -> float: ...
