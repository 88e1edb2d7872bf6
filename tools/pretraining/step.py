"""The pretraining step: the product's Keras network under JAX, with the Muon optimizer."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from engine.model import Architecture, Weights
from engine.training import Plan
from engine.training.data.batches import Batch
from engine.training.steps.network import Network, Tensor, Tensors, get_carried_shapes

_UPDATE_RMS = 0.2  # about AdamW's, so that one learning rate suits both optimizers


class PretrainingStep:
    def __init__(self, architecture: Architecture, plan: Plan, weights: Weights) -> None:
        self._network = Network(
            architecture, plan.step_config, matmul_transposed=_multiply_in_bfloat16
        )
        self._optimizer = _build_optimizer(plan)
        carried = get_carried_shapes(architecture, plan.batch.size)
        self._weights = jax.device_put(weights)
        self._optimizer_state = self._optimizer.init(self._weights)
        self._carried = {name: jnp.zeros(shape, jnp.float32) for name, shape in carried.items()}
        self._compiled_update = jax.jit(self._update, donate_argnums=(0, 1, 2))

    def train(self, batch: Batch, rate: float) -> Tensor:
        """Start one update and return its loss. Reading the loss waits for the device."""
        state = self._weights, self._optimizer_state, self._carried
        self._weights, self._optimizer_state, self._carried, loss = self._compiled_update(
            *state, batch.rows | batch.shared, np.float32(rate)
        )
        return loss

    def get_weights(self) -> Weights:
        return {name: np.array(weight) for name, weight in self._weights.items()}

    def _update(
        self, weights: Tensors, optimizer_state: Any, carried: Tensors, batch: Tensors, rate: Tensor
    ) -> tuple[Tensors, Any, Tensors, Tensor]:
        inputs = {**batch, **self._network.slice_dropout_noise(batch), **carried}
        compute_gradients = jax.value_and_grad(self._network.compute_loss, has_aux=True)
        (loss, carried), gradients = compute_gradients(weights, inputs)
        updates, optimizer_state = self._optimizer.update(gradients, optimizer_state, weights)
        weights = {name: weights[name] + rate * updates[name] for name in weights}
        return weights, optimizer_state, carried, loss


def _build_optimizer(plan: Plan) -> Any:
    """Use Muon for the LSTM matrices and AdamW for the rest, both at a learning rate of 1."""

    def select_matrices(weights: Tensors) -> dict[str, Any]:
        matrix = optax.contrib.MuonDimensionNumbers()
        return {
            name: matrix if name.endswith((".kernel", ".recurrent")) else None for name in weights
        }

    def select_decayed(weights: Tensors) -> dict[str, bool]:
        return {name: weight.ndim > 1 for name, weight in weights.items()}

    return optax.chain(
        optax.clip_by_global_norm(plan.optimizer.clip_norm),
        optax.contrib.muon(
            1.0,
            adam_b2=0.99,
            muon_weight_dimension_numbers=select_matrices,
            consistent_rms=_UPDATE_RMS,
        ),
        optax.add_decayed_weights(
            -plan.regularization.weight_decay, select_decayed
        ),  # updates are negated by now
    )


def _multiply_in_bfloat16(x: Tensor, matrix: Tensor) -> Tensor:
    return (x.astype(jnp.bfloat16) @ matrix.astype(jnp.bfloat16).T).astype(jnp.float32)
