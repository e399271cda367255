"""GNMT's quantisable LSTM cell."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.ranges import Clip


class LSTMState(NamedTuple):
    """The cell state and the output, each [..., units]."""

    c: tf.Tensor
    m: tf.Tensor


class ClippedLSTMCell(keras.layers.Layer):
    """The LSTM of eq. 10 and 11: the state is clipped to +-`clip`, and no tanh follows it.

    The kernels hold the gates in the order i, f, o, g. The cell also works in `keras.layers.RNN`.
    """

    def __init__(
        self, units: int, *, clip: float = 1.0, init_range: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = self.output_size = units
        self.state_size = [units, units]
        self.project = Linear(4 * units, init_range=init_range)
        self.recur = Linear(4 * units, use_bias=False, init_range=init_range, ranged=False)
        self.clip = Clip(clip)

    def build(self, input_shape: tf.TensorShape) -> None:
        self.project.build(input_shape)
        self.recur.build([None, self.units])
        self.built = True

    def call(self, x: tf.Tensor, states: LSTMState) -> tuple[tf.Tensor, LSTMState]:
        state = self.advance(self.project(x), LSTMState(*states))
        return state.m, state

    def advance(self, projected: tf.Tensor, state: LSTMState) -> LSTMState:
        """One step, given `project(x)`, which a caller can compute for all steps at once."""
        held, delta = arithmetic().held, arithmetic().read(self.clip.delta)
        *gates, g = _gates(projected + self.recur(state.m, limit=delta))
        i, f, o = (held(tf.sigmoid(gate), 1.0) for gate in gates)
        c = self.clip(state.c * f + held(tf.tanh(g), 1.0) * i)
        return LSTMState(c, held(c * o, delta))

    def zero_state(self, rows: int | tf.Tensor) -> LSTMState:
        """The state before the first step."""
        zeros = tf.zeros([rows, self.units], self.compute_dtype)
        return LSTMState(zeros, zeros)


@tf.custom_gradient
def _gates(x: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., tf.Tensor]]:
    """The four quarters of a matrix's columns. Slices copy several times faster than `tf.split`."""
    units = x.shape[1] // 4
    quarters = [tf.slice(x, [0, index * units], [-1, units]) for index in range(4)]
    return quarters, lambda *gradients: tf.concat(gradients, axis=1)
