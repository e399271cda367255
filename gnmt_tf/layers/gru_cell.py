"""The gated recurrent unit (Cho et al. 2014, section 2.3)."""

from typing import Any, NamedTuple

import tensorflow as tf

from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.cell import Cell, columns
from gnmt_tf.layers.linear import Linear


class GRUState(NamedTuple):
    """The paper's h, [..., units]."""

    m: tf.Tensor


class GRUCell(Cell):
    """The reset gate applies before the recurrent product. The state stays within +-1 unclipped.

    The input's kernel holds r, z and the candidate, in that order.
    """

    State = GRUState

    def __init__(self, units: int, *, init_range: float = 0.0, **kwargs: Any) -> None:
        super().__init__(units, 3, init_range, **kwargs)
        self.recur = Linear(2 * units, use_bias=False, init_range=init_range, ranged=False)
        self.propose = Linear(units, use_bias=False, init_range=init_range, ranged=False)

    def advance(self, projected: tf.Tensor, state: GRUState) -> GRUState:
        saturated, h, one = arithmetic().saturated, state.m, tf.constant(1.0)
        *inputs, candidate = columns(projected, 3)
        gates = zip(inputs, columns(self.recur(h, limit=one), 2), strict=True)
        r, z = (saturated(tf.sigmoid(wx + uh), one) for wx, uh in gates)
        candidate = saturated(tf.tanh(candidate + self.propose(r * h, limit=one)), one)
        return GRUState(saturated(z * h + (1 - z) * candidate, one))
