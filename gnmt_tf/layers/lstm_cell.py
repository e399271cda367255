"""GNMT's quantisable LSTM cell, and the ordinary one."""

from typing import Any, NamedTuple

import tensorflow as tf

from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.cell import Cell, columns
from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.ranges import Clip


class LSTMState(NamedTuple):
    """The cell state and the output, each [..., units]."""

    c: tf.Tensor
    m: tf.Tensor


class ClippedLSTMCell(Cell):
    """The LSTM of eq. 10 and 11: the state is clipped to +-`clip`, and no tanh follows it.

    The kernels hold the gates in the order i, f, o, g.
    """

    State = LSTMState

    def __init__(
        self, units: int, *, clip: float = 1.0, init_range: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(units, 4, init_range, **kwargs)
        self.recur = Linear(4 * units, use_bias=False, init_range=init_range, ranged=False)
        self.clip = Clip(clip)

    def advance(self, projected: tf.Tensor, state: LSTMState) -> LSTMState:
        saturated, limit = arithmetic().saturated, self._output_limit()
        *gates, g = columns(projected + self.recur(state.m, limit=limit), 4)
        i, f, o = (saturated(tf.sigmoid(gate), 1.0) for gate in gates)
        c = self.clip(state.c * f + saturated(tf.tanh(g), 1.0) * i)
        return LSTMState(c, saturated(self._squashed(c) * o, limit))

    def _output_limit(self) -> Any:
        return arithmetic().read(self.clip.delta)

    def _squashed(self, c: tf.Tensor) -> tf.Tensor:
        return c


class LSTMCell(ClippedLSTMCell):
    """An LSTM with a tanh on its output. With a wide `clip`, it is the ordinary one."""

    def _output_limit(self) -> Any:
        return tf.constant(1.0)

    def _squashed(self, c: tf.Tensor) -> tf.Tensor:
        return tf.tanh(c)
