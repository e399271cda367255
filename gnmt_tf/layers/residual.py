"""One level of a residual stack."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.dropout import Dropout
from gnmt_tf.layers.lstm_cell import LSTMState
from gnmt_tf.layers.ranges import Clip, normalize
from gnmt_tf.layers.recurrent import Bidirectional, Recurrent


class Residual(keras.layers.Layer):
    """Wraps a recurrent layer as `clip(layer(x) + x)` (eq. 6 and 10).

    A context joins the layer's input but not the sum. With `skip` off there is no sum, as in the
    paper's two lowest layers.
    """

    def __init__(
        self,
        layer: Recurrent | Bidirectional,
        *,
        skip: bool = True,
        clip: float = 1.0,
        normalized: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.layer, self.skip, self.normalized = layer, skip, normalized
        self.clip = Clip(clip)
        self.dropout = Dropout(dropout)

    def call(
        self,
        x: tf.Tensor,
        context: tf.Tensor | None = None,
        training: bool = False,
        **layer_arguments: Any,
    ) -> tf.Tensor:
        """Whole sequences, [batch, time, width]."""
        m = self.layer(self._input(x, context), **layer_arguments)
        return self._output(x, self.dropout(m, training=training))

    def step(
        self, x: tf.Tensor, state: LSTMState, context: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, LSTMState]:
        """One position, [..., width]."""
        m, state = self.layer.cell(self._input(x, context), state)
        return self._output(x, m), state

    def _input(self, x: tf.Tensor, context: tf.Tensor | None) -> tf.Tensor:
        x = normalize(x) if self.normalized else x
        return x if context is None else tf.concat([x, context], axis=-1)

    def _output(self, x: tf.Tensor, m: tf.Tensor) -> tf.Tensor:
        return self.clip(m + x) if self.skip else m
