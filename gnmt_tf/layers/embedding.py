"""A table of vectors for the vocabulary."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.linear import initializer
from gnmt_tf.layers.saveable import Saveable


class Embedding(Saveable, keras.layers.Layer):
    """Ids to vectors."""

    def __init__(self, size: int, units: int, *, init_range: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        start = initializer(init_range, units)
        self.table = self.add_weight("table", [size, units], initializer=start)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return arithmetic().lookup(self.table, tf.cast(ids, tf.int32))
