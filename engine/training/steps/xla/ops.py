"""Matmuls in the one form for which XLA has a fast CPU kernel: neither operand transposed."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from engine.training.steps.network import Tensor

_TILE_COLUMNS = 32
_LARGE_MATRIX_ELEMENTS = 1 << 20

optimization_barrier = xla.optimization_barrier  # TensorFlow has no public name for it


def matmul_float32(left: Tensor, right: Tensor) -> Tensor:
    """Multiply with a float32 result, whatever the dtype of the operands."""
    return tf.raw_ops.BatchMatMulV3(x=left, y=right, Tout=tf.float32)


def make_matmul(matrix: Tensor, transposed_matrix: Tensor) -> Callable[[Tensor], Tensor]:
    """Return a function that computes `x @ matrix`, for repeated calls with few rows in `x`.

    XLA repacks the right operand at each call. A large float32 matrix therefore goes on the left,
    since transposing `x` and the result costs less than that.
    """
    if matrix.dtype == tf.float32 and matrix.shape.num_elements() >= _LARGE_MATRIX_ELEMENTS:
        return lambda x: swap_axes(matmul_float32(transposed_matrix, swap_axes(x)))
    return lambda x: matmul_float32(x, matrix)


def sum_rows(x: Tensor) -> Tensor:
    """Sum over axis 0 by a matmul with ones, which reads bfloat16 without converting it first."""
    return matmul_float32(_apply_barrier(tf.ones((2, x.shape[0]), x.dtype)), x)[0]


def swap_axes(x: Tensor) -> Tensor:
    """Transpose the first two axes of `x`, and materialize the result.

    XLA would otherwise fuse the transpose into its consumer, which then reads with a large stride
    and converts bfloat16 matmuls to float32.
    """
    if len(x.shape) == 2 and x.shape[1] > 2 * _TILE_COLUMNS and x.shape[1] % _TILE_COLUMNS == 0:
        # Reading a column of a wide matrix misses the cache at every element, so it is tiled.
        tiles = swap_axes(tf.reshape(x, (x.shape[0], -1, _TILE_COLUMNS)))
        return tf.reshape(_apply_barrier(tf.transpose(tiles, [0, 2, 1])), x.shape[::-1])
    return _apply_barrier(tf.transpose(_apply_barrier(x), [1, 0, *range(2, len(x.shape))]))


def _apply_barrier(x: Tensor) -> Tensor:
    """Stop fusion across `x`. Flattening it also fixes its memory layout as row-major."""
    return tf.reshape(optimization_barrier(tf.reshape(x, [-1]))[0], x.shape)


def matmul_transposed(x: Tensor, matrix: Tensor, dtype: Any) -> Tensor:
    """Return `x @ matrix.T`, with operands of `dtype` in the forward and backward passes."""

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def forward(x: Tensor, matrix: Tensor) -> Any:
        x, matrix = _apply_barrier(tf.cast(x, dtype)), _apply_barrier(tf.cast(matrix, dtype))

        def compute_gradients(dy: Tensor) -> Any:
            dy = _apply_barrier(tf.cast(dy, dtype))
            dx = matmul_float32(dy, matrix)
            if dy.shape[1] < x.shape[1]:  # transpose whichever is smaller
                return dx, matmul_float32(swap_axes(dy), x)
            return dx, swap_axes(matmul_float32(swap_axes(x), dy))

        return matmul_float32(x, swap_axes(matrix)), compute_gradients

    return forward(x, matrix)
