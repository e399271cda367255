"""Layers that hold activations in range."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.saveable import Saveable


class Clip(Saveable, keras.layers.Layer):
    """Holds values within +-delta (eq. 10). delta is a weight, so that training can lower it."""

    def __init__(self, delta: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.delta = self.add_weight(
            "delta", [], initializer=keras.initializers.Constant(delta), trainable=False
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        delta = arithmetic().read(self.delta)
        return arithmetic().saturated(tf.clip_by_value(x, -delta, delta), delta)


def normalize(x: tf.Tensor) -> tf.Tensor:
    """Scale the last axis to a root mean square of 1."""
    return x * tf.math.rsqrt(tf.reduce_mean(x * x, axis=-1, keepdims=True) + 1e-6)
