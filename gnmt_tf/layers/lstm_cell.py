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
    squashes = False

    def __init__(
        self, units: int, *, clip: float = 1.0, init_range: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(units, 4, init_range, **kwargs)
        self.recur = Linear(4 * units, use_bias=False, init_range=init_range, ranged=False)
        self.clip = Clip(clip)

    def advance(self, projected: tf.Tensor, state: LSTMState) -> LSTMState:
        sums = projected + self.recur(state.m, limit=self.output_limit())
        return self.update(self.gates(sums), state.c)

    def gates(self, sums: tf.Tensor) -> list[tf.Tensor]:
        """i, f, o and g, from the sum of both products."""
        *gates, g = columns(sums, 4)
        return [arithmetic().saturated(x, 1.0) for x in (*map(tf.sigmoid, gates), tf.tanh(g))]

    def update(self, gates: list[tf.Tensor], c: tf.Tensor) -> LSTMState:
        """The next state."""
        i, f, o, g = gates
        c = self.clip(c * f + g * i)
        squashed = tf.tanh(c) if self.squashes else c
        return LSTMState(c, arithmetic().saturated(squashed * o, self.output_limit()))

    def output_limit(self) -> Any:
        """The output stays within +-this."""
        return tf.constant(1.0) if self.squashes else arithmetic().read(self.clip.delta)


class LSTMCell(ClippedLSTMCell):
    """An LSTM with a tanh on its output. With a wide `clip`, it is the ordinary one."""

    squashes = True
