"""A table of vectors for the vocabulary, read in either direction."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.linear import initializer, product


class Embedding(keras.layers.Layer):
    """Ids to vectors and, as a softmax layer's matrix, vectors to a score for each id."""

    def __init__(self, size: int, units: int, *, init_range: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        start = initializer(init_range, units)
        self.table = self.add_weight("table", [size, units], initializer=start)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.table, ids)

    def match(self, x: tf.Tensor, among: tf.Tensor | None = None) -> tf.Tensor:
        """The products of x [..., units] with every id's vector, or with those `among`."""
        return product(x, self.table if among is None else self(among), transposed=True)
