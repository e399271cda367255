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
    """The fastest that computes these cells, for one forward pass."""
    ordinary = shape.cell == "lstm" and shape.clip >= _HARDLY_CLIPPED and not quantized
    if ordinary and not xla and tf.config.list_logical_devices("GPU"):
        return cudnn_sequence
    return functools.partial(lstm_sequence, fused=None if xla or shape.tiny else {})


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
    cell: ClippedLSTMCell, x: tf.Tensor, state: LSTMState, fused: dict[Any, Any] | None = None
) -> tf.Tensor:
    """The backward loop has one product, and the kernel's gradient is one product after it.

    Given `fused` to keep them in, XLA compiles the rest of a step into one kernel. Each number of
    rows takes a compilation, so cells of one kind and width share theirs: they have one delta.
    """
    numbers, limit, units = arithmetic(), cell.output_limit(), cell.units
    advance, retreat = _element_wise(cell)
    if fused is not None:
        compiled = [tf.function(f, jit_compile=True, autograph=False) for f in (advance, retreat)]
        advance, retreat = fused.setdefault((type(cell), units), compiled)

    @tf.custom_gradient
    def run(projected: tf.Tensor, bias: tf.Tensor, kernel: tf.Tensor, *state: tf.Tensor) -> Any:
        kernel, first = numbers.operand(kernel), [state[0], numbers.operand(state[1], limit)]
        single, low = tf.float32, kernel.dtype

        def forward(t: tf.Tensor, old: Sequence[tf.Tensor]) -> tuple[Any, Any]:
            recurrent = tf.matmul(old[1], kernel)
            c, m, operand = advance(projected[t], recurrent, bias, old[0])
            return [c, operand], [m, recurrent, *old]

        kept = [(single, units), (low, 4 * units), (single, units), (low, units)]
        _, (outputs, recurrent, cells, operands) = _scan(forward, first, projected, kept)

        def gradient(of_outputs: tf.Tensor) -> list[tf.Tensor]:
            back, last = tf.transpose(kernel), shape_of(projected)[0] - 1

            def backward(t: tf.Tensor, later: Sequence[tf.Tensor]) -> tuple[Any, Any]:
                stored = projected[t], recurrent.read(t), bias, cells.read(t)
                of_c, of_sums = retreat(*stored, of_outputs[t], *later)
                return [of_c, tf.matmul(of_sums, back)], [of_sums]

            zeros, kept = list(map(tf.zeros_like, first)), [(low, 4 * units)]
            of_first, [of_sums] = _scan(backward, zeros, projected, kept, lambda t: last - t)
            of_sums, previous = of_sums.stack(), tf.reshape(operands.stack(), [-1, units])
            flat = tf.reshape(of_sums, [-1, 4 * units])
            of_bias, of_kernel = (
                tf.matmul(x, flat, transpose_a=True) for x in (tf.ones_like(flat[:, :1]), previous)
            )
            return [of_sums, *(tf.cast(x, single) for x in (of_bias[0], of_kernel, *of_first))]

        return outputs.stack(), gradient

    # `cell.project`, with its bias and its widening to float32 left to the step's own kernel.
    rows, matrix = tf.reshape(x, [-1, x.shape[2]]), numbers.matrix(cell.project.kernel)
    projected = numbers.raw_product(rows, matrix, cell.project.range, False)
    projected = tf.reshape(projected, [*shape_of(x)[:2], 4 * units])
    weights = numbers.read(cell.project.bias), numbers.matrix(cell.recur.kernel)
    return run(projected, *weights, *state)


def _element_wise(cell: ClippedLSTMCell) -> Sequence[Callable[..., list[tf.Tensor]]]:
    """What lies between a step's products, forwards and backwards. Each ends with an operand."""
    numbers, limit = arithmetic(), cell.output_limit()
    delta = numbers.read(cell.clip.delta)

    def gates(projected: tf.Tensor, recurrent: tf.Tensor, bias: tf.Tensor) -> list[tf.Tensor]:
        return cell.gates(tf.cast(projected, tf.float32) + bias + tf.cast(recurrent, tf.float32))

    def advance(*values: tf.Tensor) -> list[tf.Tensor]:
        *terms, before = values
        new = cell.update(gates(*terms), before)
        return [*new, numbers.operand(new.m, limit)]

    def retreat(*values: tf.Tensor) -> list[tf.Tensor]:
        """Computing the gates again costs less than storing them."""
        *terms, before, of_output, of_c, of_operand = values
        i, f, o, g = gates(*terms)
        c = tf.clip_by_value(free := before * f + g * i, -delta, delta)
        of_m = of_output + tf.cast(of_operand, tf.float32)
        squashed = tf.tanh(c) if cell.squashes else c
        of_c += tanh_grad(squashed, of_m * o) if cell.squashes else of_m * o
        of_c = tf.where(tf.abs(free) <= delta, of_c, tf.zeros_like(c))
        of_gates = map(sigmoid_grad, (i, f, o), (of_c * g, of_c * before, of_m * squashed))
        of_sums = tf.concat([*of_gates, tanh_grad(g, of_c * i)], axis=1)
        return [of_c * f, numbers.operand(of_sums)]

    return advance, retreat


def _scan(
    step: Callable[[tf.Tensor, Sequence[tf.Tensor]], tuple[Any, Any]],
    state: Sequence[tf.Tensor],
    like: tf.Tensor,
    kept: Sequence[tuple[tf.DType, int]],
    time: Callable[[tf.Tensor], tf.Tensor] = lambda t: t,
) -> tuple[list[tf.Tensor], list[tf.TensorArray]]:
    """The last state, and the steps' values, of the types and widths `kept`.

    `like` is [time, batch, ...].
    """
    steps, shapes = shape_of(like)[0], [x.shape for x in state]
    arrays = [tf.TensorArray(kind, steps, element_shape=[like.shape[1], n]) for kind, n in kept]

    def body(turn: tf.Tensor, state: Any, arrays: Any) -> tuple[Any, ...]:
        state, values = step(t := time(turn), state)
        written = [array.write(t, value) for array, value in zip(arrays, values, strict=True)]
        return turn + 1, list(map(tf.ensure_shape, state, shapes)), written

    bound = None if tf.is_tensor(steps) else steps
    start = (0, list(state), arrays)
    _, state, arrays = tf.while_loop(lambda t, *_: t < steps, body, start, maximum_iterations=bound)
    return list(state), arrays
