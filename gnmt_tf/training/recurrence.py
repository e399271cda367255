"""An LSTM over whole sequences, for training: faster than differentiating its steps."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.ops.gen_math_ops import sigmoid_grad, tanh_grad
from tf_keras.src.layers.rnn.lstm import gpu_lstm

from gnmt_tf.config import ModelSettings
from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.lstm_cell import ClippedLSTMCell, LSTMState
from gnmt_tf.ops.shapes import shape_of

Recurrence = Callable[[ClippedLSTMCell, tf.Tensor, LSTMState], tf.Tensor]
"""From x [time, batch, width] and the first state, to the outputs [time, batch, units]."""
_HARDLY_CLIPPED = 50
"""A cell state grows by at most 1 a step, and its tanh is flat long before this."""


def recurrence_for(shape: ModelSettings, *, xla: bool, quantized: bool) -> Recurrence:
    """The fastest that computes these cells."""
    ordinary = shape.cell == "lstm" and shape.clip >= _HARDLY_CLIPPED and not quantized
    if ordinary and not xla and tf.config.list_logical_devices("GPU"):
        return cudnn_sequence
    return functools.partial(lstm_sequence, keep_gates=not xla)


def cudnn_sequence(cell: ClippedLSTMCell, x: tf.Tensor, state: LSTMState) -> tf.Tensor:
    """An NVIDIA card's fused kernel, which neither clips nor rounds."""
    unmasked = {"mask": None, "sequence_lengths": None, "go_backwards": False}
    arguments = x, state.m, state.c, *keras_weights(cell)
    return gpu_lstm(*arguments, time_major=True, return_sequences=True, **unmasked)[1]


def keras_weights(cell: ClippedLSTMCell) -> list[tf.Tensor]:
    """The two kernels and the bias, with the gates in Keras's order: i, f, g, o."""
    weights = cell.project.kernel, cell.recur.kernel, cell.project.bias
    gates = (tf.split(arithmetic().read(weight), 4, axis=-1) for weight in weights)
    return [tf.concat([i, f, g, o], axis=-1) for i, f, o, g in gates]


def lstm_sequence(
    cell: ClippedLSTMCell, x: tf.Tensor, state: LSTMState, *, keep_gates: bool = True
) -> tf.Tensor:
    """The backward loop has one product, and the kernel's gradient is one product after it.

    Without `keep_gates`, it computes the gates again, which under XLA costs less than storing them.
    """
    numbers, limit = arithmetic(), cell.output_limit()
    delta, units = numbers.read(cell.clip.delta), cell.units

    @tf.custom_gradient
    def run(projected: tf.Tensor, kernel: tf.Tensor, *first: tf.Tensor) -> Any:
        kernel, inputs = numbers.operand(kernel), _unstacked(projected)

        def forward(t: tf.Tensor, old: Sequence[tf.Tensor]) -> tuple[Any, Any]:
            sums = inputs.read(t) + numbers.product(old[1], kernel, limit, False)
            new = cell.update(gates := cell.gates(sums), old[0])
            return new, [new.m, old[0], *(gates if keep_gates else [sums])]

        widths = [units] * 6 if keep_gates else [units, units, 4 * units]
        _, (outputs, earlier, *kept) = _scan(forward, first, projected, widths)
        outputs = outputs.stack()

        def gradient(of_outputs: tf.Tensor) -> list[tf.Tensor]:
            from_above, back = _unstacked(of_outputs), tf.transpose(kernel)
            last = shape_of(projected)[0] - 1

            def backward(t: tf.Tensor, later: Sequence[tf.Tensor]) -> tuple[Any, Any]:
                values, before = [array.read(t) for array in kept], earlier.read(t)
                i, f, o, g = values if keep_gates else cell.gates(values[0])
                c = tf.clip_by_value(free := before * f + g * i, -delta, delta)
                of_m, squashed = later[1] + from_above.read(t), tf.tanh(c) if cell.squashes else c
                of_c = later[0] + (tanh_grad(squashed, of_m * o) if cell.squashes else of_m * o)
                of_c = tf.where(tf.equal(c, free), of_c, tf.zeros_like(c))
                of_gates = map(sigmoid_grad, (i, f, o), (of_c * g, of_c * before, of_m * squashed))
                of_sums = tf.concat([*of_gates, tanh_grad(g, of_c * i)], axis=1)
                return (of_c * f, numbers.product(of_sums, back, None, False)), [of_sums]

            zeros = list(map(tf.zeros_like, first))
            of_first, [of_sums] = _scan(backward, zeros, projected, [4 * units], lambda t: last - t)
            of_sums, previous = of_sums.stack(), tf.concat([first[1][None], outputs[:-1]], axis=0)
            of_kernel = tf.matmul(
                numbers.operand(tf.reshape(previous, [-1, units]), limit),
                numbers.operand(tf.reshape(of_sums, [-1, 4 * units])),
                transpose_a=True,
            )
            return [of_sums, tf.cast(of_kernel, tf.float32), *of_first]

        return outputs, gradient

    return run(cell.project(x), numbers.matrix(cell.recur.kernel), *state)


def _unstacked(x: tf.Tensor) -> tf.TensorArray:
    return tf.TensorArray(x.dtype, shape_of(x)[0], element_shape=x.shape[1:]).unstack(x)


def _scan(
    step: Callable[[tf.Tensor, Sequence[tf.Tensor]], tuple[Any, Any]],
    state: Sequence[tf.Tensor],
    like: tf.Tensor,
    widths: Sequence[int],
    time: Callable[[tf.Tensor], tf.Tensor] = lambda t: t,
) -> tuple[list[tf.Tensor], list[tf.TensorArray]]:
    """The last state, and what each step gave. `like` is [time, batch, ...]."""
    steps, shapes = shape_of(like)[0], [x.shape for x in state]
    arrays = [tf.TensorArray(like.dtype, steps, element_shape=[like.shape[1], n]) for n in widths]

    def body(turn: tf.Tensor, state: Any, arrays: Any) -> tuple[Any, ...]:
        state, values = step(t := time(turn), state)
        written = [array.write(t, value) for array, value in zip(arrays, values, strict=True)]
        return turn + 1, list(map(tf.ensure_shape, state, shapes)), written

    bound = None if tf.is_tensor(steps) else steps
    start = (0, list(state), arrays)
    _, state, arrays = tf.while_loop(lambda t, *_: t < steps, body, start, maximum_iterations=bound)
    return list(state), arrays
