"""Keras's optimizers, with lazy updates, frozen weights and a running average of the weights."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from engine.model import FloatArray
from engine.training.planning.plan import StepConfig
from engine.training.steps.network import Network, Tensor, Tensors
from engine.training.steps.sparse import SparseTable

# A power-function average (Karras and others, 2024): the weights of step t count as t^11. Its slot
# holds (average - weight) * t^12, which does not change while a weight does not, so it allows lazy
# updates. t is in units that keep this product within float32.
_AVERAGE_EXPONENT = 12
_AVERAGE_UNIT_STEPS = 5000
_MIN_AVERAGE_STEPS = 8
_MAX_AVERAGE_STEPS = 5_000_000
_FROZEN_WITH_POINTER = ("pointer", "pointer_bias", "pointer_token", "projection")


class _ExtendedOptimizer(keras.optimizers.Optimizer):  # type: ignore[misc]
    """A mixin that wraps a Keras optimizer's update. The lists hold names of weights.

    As in lazy Adam, a row of `lazy_names` whose gradient is zero keeps its weights and its slots.
    """

    def __init__(
        self,
        network: Network,
        lazy_names: list[str],
        frozen_names: list[str],
        averaged_names: list[str],
        **options: Any,
    ) -> None:
        super().__init__(name="optimizer", **options)
        self._network = network
        self._lazy_names = lazy_names
        self._frozen_names = frozen_names
        self._averaged_names = averaged_names

    def build(self, variables: Sequence[Any]) -> None:
        super().build(variables)
        for name in self._averaged_names:
            self.add_variable_from_reference(self._network.named_variables[name], "average")

    def apply(self, gradients: Sequence[Tensor], variables: Sequence[Any] = ()) -> None:
        """Apply Keras's update to everything, then revert lazy rows and frozen weights."""
        variables = variables or self._network.trainable_variables
        weights, slots = self._network.named_variables, get_optimizer_slots(self, self._network)
        gradient_by_id = {
            id(variable): _densify_gradient(gradient, variable)
            for gradient, variable in zip(gradients, variables, strict=True)
        }
        lazy_variables = {
            key: variable
            for key, variable in (weights | slots).items()
            if get_weight_name(key) in self._lazy_names
        }
        previous = {
            key: ops.copy(variable.value) for key, variable in (weights | lazy_variables).items()
        }
        scale = (ops.cast(self.iterations, "float32") / _AVERAGE_UNIT_STEPS) ** _AVERAGE_EXPONENT

        super().apply([*gradient_by_id.values()], variables)

        for key, variable in lazy_variables.items():
            has_gradient = _find_nonzero_rows(gradient_by_id[id(weights[get_weight_name(key)])])
            variable.assign(ops.where(has_gradient, variable.value, previous[key]))
        for name in self._frozen_names:
            weights[name].assign(previous[name])
        for name in self._averaged_names:
            slots[f"{name}:average"].assign_add(scale * (previous[name] - weights[name].value))


class _SGD(_ExtendedOptimizer, keras.optimizers.SGD):  # type: ignore[misc]
    pass


class _Adam(_ExtendedOptimizer, keras.optimizers.Adam):  # type: ignore[misc]
    pass


class _AdamW(_ExtendedOptimizer, keras.optimizers.AdamW):  # type: ignore[misc]
    pass


_OPTIMIZER_CLASSES = {"sgd": _SGD, "adam": _Adam, "adamw": _AdamW}


def build_optimizer(config: StepConfig, network: Network, tables: Sequence[SparseTable]) -> Any:
    """Build an optimizer that updates `tables` lazily. Set its learning rate before each step."""
    weights = network.named_variables
    options = {"learning_rate": 0.0, "global_clipnorm": config.optimizer.clip_norm}
    if config.optimizer.algorithm == "adamw":
        options |= {
            "beta_1": config.optimizer.momentum,
            "beta_2": 0.99,
            "epsilon": config.optimizer.epsilon,
            "weight_decay": config.regularization.weight_decay,
        }
    # A row of the n-gram table is updated in too few steps for an average to help.
    averaged_names = [name for name in weights if name != "ngrams"]
    optimizer = _OPTIMIZER_CLASSES[config.optimizer.algorithm](
        network,
        lazy_names=[name for table in tables for name in table.weight_names],
        frozen_names=_get_frozen_names(config, weights),
        averaged_names=averaged_names if config.optimizer.average_weights else [],
        **options,
    )
    optimizer.exclude_from_weight_decay([weight for weight in weights.values() if weight.ndim == 1])
    optimizer.build(network.trainable_variables)  # JAX relies on this order
    return optimizer


def apply_sam_perturbation(
    config: StepConfig, weights: Tensors, gradients: Tensors
) -> dict[str, Tensor]:
    """Return `weights` moved by `sam_radius` in the direction of `gradients`.

    Sharpness-aware minimization (Foret and others, 2021) takes the step's gradient at that point.
    """
    frozen_names = _get_frozen_names(config, weights)
    directions = {
        name: _densify_gradient(gradients[name], weight)
        for name, weight in weights.items()
        if name not in frozen_names
    }
    norm = ops.sqrt(sum(ops.sum(direction * direction) for direction in directions.values()))
    scale = config.regularization.sam_radius / (norm + 1e-12)
    perturbed = {
        name: weights[name] + ops.stop_gradient(scale * direction)
        for name, direction in directions.items()
    }
    return {**weights, **perturbed}


def get_optimizer_slots(optimizer: Any, network: Network) -> dict[str, Any]:
    """Return the optimizer's variables for each weight, by their checkpoint keys, "WEIGHT:SLOT"."""
    variables = {variable.name: variable for variable in optimizer.variables}
    paths = {
        name: weight.path.replace("/", "_") for name, weight in network.named_variables.items()
    }
    return {
        f"{name}:{slot}": variables[f"{path}_{slot}"]
        for name, path in paths.items()
        for slot in ("momentum", "velocity", "average")
        if f"{path}_{slot}" in variables
    }


def get_weight_name(checkpoint_key: str) -> str:
    return checkpoint_key.partition(":")[0]


def compute_average(weight: FloatArray, average_slot: FloatArray, step_count: float) -> FloatArray:
    """Return the running average of `weight`, or `weight` where float32 cannot hold the slot."""
    if not _MIN_AVERAGE_STEPS <= step_count < _MAX_AVERAGE_STEPS:
        return weight
    return weight + average_slot * (_AVERAGE_UNIT_STEPS / step_count) ** _AVERAGE_EXPONENT


def _get_frozen_names(config: StepConfig, weights: Tensors) -> list[str]:
    if not config.regularization.freeze_pointer:
        return []
    return [name for name in _FROZEN_WITH_POINTER if name in weights]


def _densify_gradient(gradient: Tensor, weight: Tensor) -> Tensor:
    """Sum the duplicate rows of TensorFlow's `IndexedSlices`, which would give a wrong norm."""
    return ops.add(ops.zeros(weight.shape), gradient)


def _find_nonzero_rows(gradient: Tensor) -> Tensor:
    magnitude = ops.abs(gradient)
    return (
        ops.sum(magnitude, axis=1, keepdims=True) if len(magnitude.shape) > 1 else magnitude
    ) > 0
