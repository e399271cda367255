"""Maxout units (Goodfellow et al. 2013)."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.saveable import Saveable


class Maxout(Saveable, keras.layers.Layer):
    """Each unit is the larger of two affine functions of the input."""

    def __init__(self, units: int, *, init_range: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.first, self.second = (Linear(units, init_range=init_range) for _ in range(2))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.maximum(self.first(x), self.second(x))
