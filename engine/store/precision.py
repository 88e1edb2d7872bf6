"""Converting weights to and from the number format in which a model file stores them."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from engine.errors import UserError
from engine.model import FloatArray, Weights

Precision = Literal["float32", "float16", "int8"]
type Tensors = Mapping[str, NDArray[Any]]

_INT8_MAX = 127


def encode_weights(weights: Weights, precision: Precision) -> tuple[Tensors, Tensors]:
    """Return the tensors to store and the row scales of those that are int8, both by name.

    With `precision="int8"`, matrices are quantized symmetrically by row and vectors stay float32.
    """
    if precision not in get_args(Precision):
        choices = ", ".join(get_args(Precision))
        raise UserError(f"precision must be one of {choices}, not {precision!r}.")
    dtype = np.float16 if precision == "float16" else np.float32
    tensors = {name: np.asarray(weight, dtype) for name, weight in weights.items()}
    scales = {}
    for name, weight in weights.items():
        if precision == "int8" and weight.ndim == 2:
            # A row of zeros gets a positive scale too, so a scale of 0 always means damage.
            scale = np.maximum(np.abs(weight).max(axis=1) / _INT8_MAX, np.finfo(np.float32).tiny)
            scales[name] = scale.astype(np.float32)
            tensors[name] = np.rint(weight / scales[name][:, None]).astype(np.int8)
    return tensors, scales


def decode_weights(tensors: Tensors, scales: Tensors) -> dict[str, FloatArray]:
    """Return `tensors` as float32. Raise ValueError unless `scales` match the int8 tensors."""
    quantized_names = {name for name, tensor in tensors.items() if tensor.dtype.kind != "f"}
    if mismatched := quantized_names ^ scales.keys():
        raise ValueError(f"its scales do not match its integer tensors, at {min(mismatched)}")
    return {
        name: _dequantize_matrix(name, tensor, scales[name])
        if name in scales
        else tensor.astype(np.float32, copy=False)
        for name, tensor in tensors.items()
    }


def _dequantize_matrix(name: str, matrix: NDArray[Any], scale: NDArray[Any]) -> FloatArray:
    if matrix.dtype != np.int8 or matrix.ndim != 2:
        raise ValueError(f"{name} has scales but is not an int8 matrix")
    if scale.dtype != np.float32 or scale.shape != matrix.shape[:1]:
        raise ValueError(f"the scales of {name} are not {len(matrix)} float32 values")
    if not ((scale > 0) & (scale < np.finfo(np.float32).max / (_INT8_MAX + 1))).all():
        raise ValueError(f"some scales of {name} are not positive and finite")
    weight: FloatArray = matrix * scale[:, None]
    return weight
