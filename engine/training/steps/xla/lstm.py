"""The stock LSTM layer with a custom gradient, arranged for XLA on a CPU.

Each time step has one matmul forward, for input and state together, and one backward, for the
state. Every other gradient is one large matmul after the loop. All four gates share one tanh.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from engine.training.steps.network import Tensor
from engine.training.steps.xla.ops import (
    make_matmul,
    matmul_float32,
    optimization_barrier,
    sum_rows,
    swap_axes,
)


class TunedLSTM(keras.layers.LSTM):  # type: ignore[misc]
    """Returns sequences and state. No gradient flows into the initial state or from the last."""

    def __init__(self, units: int, matmul_dtype: Any = tf.float32, **options: Any) -> None:
        super().__init__(units, **options)
        self.matmul_dtype = matmul_dtype

    def call(self, sequences: Tensor, initial_state: list[Tensor], training: bool = False) -> Any:
        # sigmoid(x) is (1 + tanh(x / 2)) / 2, so the weights of those three gates are halved.
        scales = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), self.units)
        kernel = tf.concat([self.cell.kernel.value, self.cell.recurrent_kernel.value], 0) * scales
        h, c = initial_state
        return _run_lstm(sequences, kernel, self.cell.bias.value * scales, h, c, self.matmul_dtype)


def _run_lstm(x: Tensor, kernel: Tensor, bias: Tensor, h: Tensor, c: Tensor, dtype: Any) -> Any:
    """Return the outputs, and the last `h` and `c`.

    x [batch, sequence, input]; kernel [input + hidden, 4 × hidden]; h and c [batch, hidden]
    """

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def forward(x: Tensor, kernel: Tensor, bias: Tensor) -> Any:
        x, kernel = swap_axes(tf.cast(x, dtype)), tf.cast(kernel, dtype)  # x is now time-major
        c_last, y, inputs, gates, cells = _run_forward(x, kernel, bias, tf.cast(h, dtype), c)

        def compute_gradients(dy: Tensor, *_: Tensor) -> Any:
            input_size = x.shape[-1]
            dz = _flatten_time(_run_backward(swap_axes(dy), gates, cells, kernel[input_size:]))
            dx = tf.reshape(matmul_float32(dz, swap_axes(kernel[:input_size])), x.shape)
            return swap_axes(dx), matmul_float32(swap_axes(_flatten_time(inputs)), dz), sum_rows(dz)

        return (swap_axes(y), y[-1], c_last), compute_gradients

    return forward(x, kernel, bias)


def _run_forward(x: Tensor, kernel: Tensor, bias: Tensor, h: Tensor, c: Tensor) -> Any:
    """Return the last `c`, and for each time step: output, [x, h], gates and previous `c`."""
    length, (batch_size, hidden_size) = x.shape[0], c.shape
    multiply_by_kernel = make_matmul(kernel, swap_axes(kernel))

    def step(t: Tensor, h: Tensor, c_previous: Tensor, arrays: list[Any]) -> Any:
        inputs = tf.concat([x[t], h], 1)
        gates = tf.tanh(multiply_by_kernel(inputs) + bias)
        input_gate, forget, candidate, output = tf.split(gates, 4, 1)
        c = _to_sigmoid(forget) * c_previous + _to_sigmoid(input_gate) * candidate
        y = _to_sigmoid(output) * tf.tanh(c)
        return t + 1, tf.cast(y, h.dtype), c, _write_arrays(arrays, t, y, inputs, gates, c_previous)

    specs = [
        (hidden_size, c.dtype),
        (kernel.shape[0], x.dtype),
        (4 * hidden_size, x.dtype),
        (hidden_size, c.dtype),
    ]
    initial_values = (0, h, c, _create_arrays(length, batch_size, specs))
    _, _, c, arrays = tf.while_loop(lambda t, *_: t < length, step, initial_values)
    return c, *(array.stack() for array in arrays)


def _run_backward(dy: Tensor, gates: Tensor, cells: Tensor, recurrent_kernel: Tensor) -> Tensor:
    """Return the gradient of the gates' pre-activations, [sequence, batch, 4 × hidden]."""
    length, batch_size, hidden_size = dy.shape
    multiply_by_recurrent = make_matmul(swap_axes(recurrent_kernel), recurrent_kernel)

    def step(t: Tensor, dh: Tensor, dc: Tensor, arrays: list[Any]) -> Any:
        # Fused with the slicing, the arithmetic below is not vectorized and takes 4 times as long.
        gates_t, c_previous, dy_t = optimization_barrier(gates[t], cells[t], dy[t])
        input_gate, forget, candidate, output = tf.split(tf.cast(gates_t, tf.float32), 4, 1)
        tanh_c = tf.tanh(_to_sigmoid(forget) * c_previous + _to_sigmoid(input_gate) * candidate)
        dh += dy_t
        (dc,) = optimization_barrier(dc + dh * _to_sigmoid(output) * (1 - tanh_c * tanh_c))
        pairs = [  # each gate's gradient, and its value
            (dc * candidate * 0.5, input_gate),
            (dc * c_previous * 0.5, forget),
            (dc * _to_sigmoid(input_gate), candidate),
            (dh * tanh_c * 0.5, output),
        ]
        dz = tf.concat([tf.cast(d * (1 - gate * gate), gates.dtype) for d, gate in pairs], 1)
        dh_previous, dc_previous = multiply_by_recurrent(dz), dc * _to_sigmoid(forget)
        return t - 1, dh_previous, dc_previous, _write_arrays(arrays, t, dz)

    zeros = tf.zeros((batch_size, hidden_size))
    arrays = _create_arrays(length, batch_size, [(4 * hidden_size, gates.dtype)])
    *_, (dz,) = tf.while_loop(lambda t, *_: t >= 0, step, (length - 1, zeros, zeros, arrays))
    return dz.stack()


def _create_arrays(length: int, batch_size: int, specs: list[tuple[int, Any]]) -> list[Any]:
    """Create a `TensorArray` for each (feature size, dtype) in `specs`."""
    return [
        tf.TensorArray(dtype, length, element_shape=(batch_size, size)) for size, dtype in specs
    ]


def _write_arrays(arrays: list[Any], t: Tensor, *values: Tensor) -> list[Any]:
    pairs = zip(arrays, values, strict=True)
    return [array.write(t, tf.cast(value, array.dtype)) for array, value in pairs]


def _to_sigmoid(tanh_of_half: Tensor) -> Tensor:
    return tanh_of_half * 0.5 + 0.5


def _flatten_time(x: Tensor) -> Tensor:
    """Merge the time and batch axes."""
    return tf.reshape(x, (-1, x.shape[-1]))
