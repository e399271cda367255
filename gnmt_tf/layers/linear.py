"""The matrix product that every other layer is made of."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.shapes import shape_of


def initializer(init_range: float, fan_in: int) -> keras.initializers.Initializer:
    """Uniform in +-`init_range` or, if that is 0, with a variance of 1 / `fan_in`."""
    limit = init_range or (3 / fan_in) ** 0.5
    return keras.initializers.RandomUniform(-limit, limit)


def product(x: tf.Tensor, kernel: tf.Tensor, *, transposed: bool = False) -> tf.Tensor:
    """x [..., n] times a matrix, as a single two-dimensional product."""
    rows = tf.matmul(tf.reshape(x, [-1, x.shape[-1]]), kernel, transpose_b=transposed)
    return tf.reshape(rows, [*shape_of(x)[:-1], shape_of(rows)[-1]])


class Linear(keras.layers.Layer):
    """`x W + b` over the last axis."""

    def __init__(
        self, units: int, *, use_bias: bool = True, init_range: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.use_bias, self.init_range = units, use_bias, init_range

    def build(self, input_shape: tf.TensorShape) -> None:
        width = input_shape[-1]
        start = initializer(self.init_range, width)
        self.kernel = self.add_weight("kernel", [width, self.units], initializer=start)
        if self.use_bias:
            self.bias = self.add_weight("bias", [self.units], initializer="zeros")
        self.built = True

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = product(x, self.kernel)
        return tf.nn.bias_add(y, self.bias) if self.use_bias else y
