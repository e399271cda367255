"""The matrix product that every other layer is made of."""

import contextlib
import contextvars
import random
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.saveable import Saveable
from gnmt_tf.ops.shapes import reshaped, shape_of

_seeds = contextvars.ContextVar[random.Random | None]("seeds", default=None)


@contextlib.contextmanager
def seeded_weights(seed: int) -> Iterator[None]:
    """Meanwhile, new weights follow from `seed`, and not from Keras's global generator."""
    token = _seeds.set(random.Random(seed))
    try:
        yield
    finally:
        _seeds.reset(token)


def initializer(init_range: float, fan_in: int) -> keras.initializers.Initializer:
    """Uniform in +-`init_range` or, if that is 0, with a variance of 1 / `fan_in`."""
    limit = init_range or (3 / fan_in) ** 0.5
    seeds = _seeds.get()
    return keras.initializers.RandomUniform(-limit, limit, seeds and seeds.randint(1, 10**9))


def input_range(layer: keras.layers.Layer) -> tf.Variable:
    """Add the weight that bounds a product's input in 8 bits. It is 0 until it is measured."""
    return layer.add_weight("range", [], initializer="zeros", trainable=False)


def affine(
    x: tf.Tensor,
    matrix: Any,
    bias: tf.Tensor | None,
    limit: tf.Variable | None,
    *,
    transposed: bool = False,
) -> tf.Tensor:
    """`x W + b` for x [..., n], in two dimensions, where converters fuse it whatever its shape."""
    if x.shape.rank > 2:
        rows = affine(tf.reshape(x, [-1, x.shape[-1]]), matrix, bias, limit, transposed=transposed)
        return reshaped(rows, [*shape_of(x)[:-1], shape_of(rows)[-1]])
    y = arithmetic().product(x, matrix, limit, transposed)
    return y if bias is None else tf.nn.bias_add(y, bias)


class Linear(Saveable, keras.layers.Layer):
    """`x W + b` over the last axis.

    Unless it is `ranged`, or is called with a `limit`, its input is never quantised.
    """

    def __init__(
        self,
        units: int,
        *,
        use_bias: bool = True,
        init_range: float = 0.0,
        ranged: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.use_bias, self.init_range = units, use_bias, init_range
        self.range = input_range(self) if ranged else None

    def build(self, input_shape: tf.TensorShape) -> None:
        width = input_shape[-1]
        start = initializer(self.init_range, width)
        self.kernel = self.add_weight("kernel", [width, self.units], initializer=start)
        if self.use_bias:
            self.bias = self.add_weight("bias", [self.units], initializer="zeros")
        self.built = True

    def call(self, x: tf.Tensor, limit: tf.Variable | None = None) -> tf.Tensor:
        kernel, bias = arithmetic().matrix(self.kernel), self.bias if self.use_bias else None
        return affine(x, kernel, bias, self.range if limit is None else limit)
