"""The training step for GPUs: stock Keras layers, and so cuDNN, on any backend."""

from typing import Any

import keras
from keras import ops

from engine.model import Architecture, FloatArray
from engine.training.data.batches import Batch
from engine.training.planning.plan import StepConfig
from engine.training.steps.network import Network, Tensor, Tensors
from engine.training.steps.optimizer import apply_sam_perturbation
from engine.training.steps.step import Step, use_device

_GPU_SYNC_INTERVAL_STEPS = 16


class StockStep(Step):
    def __init__(self, architecture: Architecture, config: StepConfig, gpu: bool) -> None:
        with use_device(gpu):
            super().__init__(architecture, Network(architecture, config), gpu)
            self._model = _LossModel(self._network, self._carried)
            # TensorFlow's cuDNN LSTM does not run under XLA, whereas JAX needs it.
            self._model.compile(self._optimizer, jit_compile=keras.backend.backend() == "jax")
        self._mean_loss, self._steps_since_sync = 0.0, 0

    def restore(self, arrays: dict[str, FloatArray]) -> None:
        super().restore(arrays)
        self._mean_loss, self._steps_since_sync = 0.0, 0
        with use_device(self._gpu):
            self._model.loss_sum.assign(0.0)

    def _train_on_batch(self, batch: Batch, learning_rate: float) -> float:
        """Return the last mean loss that was read. A read waits for a GPU, so there it is rare."""
        self._optimizer.learning_rate = learning_rate
        self._model.train_on_batch(batch.rows | batch.shared, return_dict=True)
        self._steps_since_sync += 1
        if self._steps_since_sync == (_GPU_SYNC_INTERVAL_STEPS if self._gpu else 1):
            self._mean_loss = float(self._model.loss_sum.numpy()) / self._steps_since_sync
            self._steps_since_sync = 0
            self._model.loss_sum.assign(0.0)
        return self._mean_loss


class _LossModel(keras.Model):  # type: ignore[misc]
    """A model whose output is its loss."""

    def __init__(self, network: Network, carried: dict[str, Any]) -> None:
        super().__init__(name="trainer")
        self.network, self.carried = network, list(carried.values())
        # The sum of the losses since the last read. Under JAX a Python scalar would be weakly
        # typed, and the step would compile again once the variable held a float32.
        self.loss_sum = keras.Variable("zeros", (), "float32", trainable=False)
        self.built = True

    def call(self, batch: Tensors) -> Tensor:
        network = self.network
        weights = {name: variable.value for name, variable in network.named_variables.items()}
        carried = {variable.name: variable.value for variable in self.carried}
        batch = {**batch, **network.slice_dropout_noise(batch), **carried}
        if network.config.regularization.sam_radius:
            compute_gradients = ops.grad(lambda weights: network.compute_loss(weights, batch)[0])
            detached = {name: ops.stop_gradient(weight) for name, weight in weights.items()}
            weights = apply_sam_perturbation(network.config, weights, compute_gradients(detached))
        loss, next_carried = network.compute_loss(weights, batch)
        self.loss_sum.assign_add(ops.stop_gradient(loss))
        for variable in self.carried:
            variable.assign(ops.stop_gradient(next_carried[variable.name]))
        return loss

    def compute_loss(self, x: Any, y: Any, y_pred: Tensor, sample_weight: Any) -> Tensor:
        return y_pred

    def compute_metrics(self, x: Any, y: Any, y_pred: Tensor, sample_weight: Any) -> dict[str, Any]:
        """Return no metrics, because Keras would fetch them from the device after every step."""
        return {}
