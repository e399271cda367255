"""Dropout whose randomness can be set, so that a resumed run repeats an unbroken one."""

from typing import Any

import tensorflow as tf
import tf_keras as keras


class Dropout(keras.layers.Layer):
    """Inverted dropout, drawn from `generator`."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate
        self.generator = tf.random.Generator.from_seed(0)

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate):
            return x
        kept = self.generator.uniform(tf.shape(x)) >= self.rate
        return x * (tf.cast(kept, x.dtype) * (1 / (1 - self.rate)))
