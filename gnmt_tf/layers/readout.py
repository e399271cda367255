"""A feed-forward block between the decoder and the softmax."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.dropout import Dropout
from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.ranges import normalize
from gnmt_tf.layers.saveable import Saveable


class Readout(Saveable, keras.layers.Layer):
    """Joins the attention context to the decoder's output, directly and through a gated layer.

    The direct path carries source embeddings to a tied softmax, which is how names get copied.
    """

    def __init__(
        self,
        units: int,
        hidden_units: int,
        *,
        dropout: float = 0.0,
        init_range: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.join = Linear(units, init_range=init_range)
        self.gate = Linear(hidden_units, init_range=init_range)
        self.up = Linear(hidden_units, init_range=init_range)
        self.down = Linear(units, init_range=init_range)
        self.dropout = Dropout(dropout)

    def call(self, x: tf.Tensor, context: tf.Tensor, training: bool = False) -> tf.Tensor:
        joined = self.join(tf.concat([x, context], axis=-1))
        x = normalize(joined)
        hidden = tf.nn.relu(self.gate(x)) * self.up(x)
        return joined + self.dropout(self.down(hidden), training=training)
