"""Cells run along sequences. Padding follows a sequence's end and never affects it."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.cell import Cell
from gnmt_tf.layers.saveable import Saveable
from gnmt_tf.ops.shapes import shape_of


class Recurrent(Saveable, keras.layers.Layer):
    """Runs a cell from left to right, with the input product taken out of the loop."""

    def __init__(self, cell: Cell, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell

    def build(self, input_shape: tf.TensorShape) -> None:
        if not self.cell.built:
            self.cell.build(input_shape)
        self.built = True

    def call(self, x: tf.Tensor, state: Any = None, until: tf.Tensor | None = None) -> Any:
        """[batch, time, width] to [batch, time, units].

        Given lengths `until`, [batch], it also returns each sequence's final state.
        """
        x = tf.transpose(x, [1, 0, 2])
        first = self.cell.State(*state) if state else self.cell.zero_state(shape_of(x)[1])
        if until is None and (fused := arithmetic().sequence(self.cell, x, first)) is not None:
            return tf.transpose(fused, [1, 0, 2])
        outputs, state = scan(self.cell, x, first, until)
        outputs = tf.transpose(outputs, [1, 0, 2])
        return outputs if until is None else (outputs, state)


def scan(
    cell: Cell, x: tf.Tensor, first: Any, until: tf.Tensor | None = None
) -> tuple[tf.Tensor, Any]:
    """The outputs for x [time, batch, width], and the last state, or those at lengths `until`."""
    (steps, batch, _), projected = shape_of(x), cell.project(x)
    inputs = tf.TensorArray(x.dtype, steps, element_shape=projected.shape[1:])
    inputs = inputs.unstack(projected)
    outputs = tf.TensorArray(x.dtype, steps, element_shape=[x.shape[1], cell.units])
    # The TFLite converter cannot make room in an empty array if the batch size is unknown.
    outputs = outputs.unstack(tf.zeros([steps, batch, cell.units], x.dtype))

    def step(t: tf.Tensor, old: Any, outputs: tf.TensorArray) -> tuple[Any, ...]:
        state = cell.advance(inputs.read(t), old)
        if until is not None:
            going = tf.expand_dims(t < until, 1)
            state = tf.nest.map_structure(lambda a, b: tf.where(going, a, b), state, old)
        return t + 1, state, outputs.write(t, state.m)

    bound = None if tf.is_tensor(steps) else steps  # XLA needs one to take the gradient
    _, state, outputs = tf.while_loop(
        lambda t, *_: t < steps, step, (0, first, outputs), maximum_iterations=bound
    )
    return outputs.stack(), state


class Bidirectional(Saveable, keras.layers.Layer):
    """Two cells that read in opposite directions, their outputs side by side (fig. 3)."""

    def __init__(self, forward: Cell, backward: Cell, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.forward, self.backward = Recurrent(forward), Recurrent(backward)

    def call(self, x: tf.Tensor, lengths: tf.Tensor | None = None) -> tf.Tensor:
        """[batch, time, width] to [batch, time, both cells' units]. Padded rows need `lengths`."""
        lengths = tf.fill(tf.shape(x)[:1], tf.shape(x)[1]) if lengths is None else lengths
        backward = self.backward(tf.reverse_sequence(x, lengths, seq_axis=1))
        return tf.concat([self.forward(x), tf.reverse_sequence(backward, lengths, seq_axis=1)], -1)
