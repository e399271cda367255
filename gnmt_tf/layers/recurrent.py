"""Cells run along sequences. Padding follows a sequence's end and never affects it."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.lstm_cell import ClippedLSTMCell, LSTMState
from gnmt_tf.shapes import shape_of


class Recurrent(keras.layers.Layer):
    """Runs a cell from left to right, with the input product taken out of the loop."""

    def __init__(self, cell: ClippedLSTMCell, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell

    def build(self, input_shape: tf.TensorShape) -> None:
        self.cell.build(input_shape)
        self.built = True

    def call(self, x: tf.Tensor, state: LSTMState | None = None) -> tf.Tensor:
        """[batch, time, width] to [batch, time, units]."""
        batch, steps, _ = shape_of(x)
        projected = self.cell.project(tf.transpose(x, [1, 0, 2]))
        inputs = tf.TensorArray(x.dtype, steps, element_shape=projected.shape[1:])
        inputs = inputs.unstack(projected)
        outputs = tf.TensorArray(x.dtype, steps, element_shape=[x.shape[0], self.cell.units])
        # The TFLite converter cannot make room in an empty array if the batch size is unknown.
        outputs = outputs.unstack(tf.zeros([steps, batch, self.cell.units], x.dtype))

        def step(t: tf.Tensor, state: LSTMState, outputs: tf.TensorArray) -> tuple[Any, ...]:
            state = self.cell.advance(inputs.read(t), state)
            return t + 1, state, outputs.write(t, state.m)

        start = (0, state or self.cell.zero_state(batch), outputs)
        bound = None if tf.is_tensor(steps) else steps  # XLA needs one to take the gradient
        *_, outputs = tf.while_loop(lambda t, *_: t < steps, step, start, maximum_iterations=bound)
        return tf.transpose(outputs.stack(), [1, 0, 2])


class Bidirectional(keras.layers.Layer):
    """Two cells that read in opposite directions, their outputs side by side (fig. 3)."""

    def __init__(self, forward: ClippedLSTMCell, backward: ClippedLSTMCell, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.forward, self.backward = Recurrent(forward), Recurrent(backward)

    def call(self, x: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """[batch, time, width] and [batch] to [batch, time, both cells' units]."""
        backward = self.backward(tf.reverse_sequence(x, lengths, seq_axis=1))
        return tf.concat([self.forward(x), tf.reverse_sequence(backward, lengths, seq_axis=1)], -1)
