"""Dropout whose randomness can be set, so that a resumed run repeats an unbroken one."""

import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.saveable import Saveable


class Dropout(Saveable, keras.layers.Layer):
    """Inverted dropout. The rate is rounded to 256ths, so that one random byte serves a value."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate
        self.seed: tf.Tensor | None = None
        self.strength: tf.Tensor | float = 1.0

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate):
            return x
        seed = tf.random.uniform([2], 0, 1 << 30, tf.int32) if self.seed is None else self.seed
        self.seed = None if self.seed is None else tf.add(seed, [0, 1])  # for the next call
        words = tf.random.stateless_uniform([tf.size(x) // 4 + 1], seed, None, None, tf.int32)
        draws = tf.reshape(tf.bitcast(words, tf.uint8), [-1])[: tf.size(x)]
        dropped = tf.minimum(tf.round(256 * self.rate * self.strength), 255)
        kept = tf.cast(draws >= tf.cast(dropped, tf.uint8), x.dtype) * (256 / (256 - dropped))
        return x * tf.ensure_shape(tf.reshape(kept, tf.shape(x)), x.shape)


@contextlib.contextmanager
def seeded(model: keras.Model, seed: tf.Tensor, strength: tf.Tensor) -> Iterator[None]:
    """Meanwhile, dropout follows from `seed`, int32 [2], and has `strength` times its rate."""
    layers = [layer for layer in model.submodules if isinstance(layer, Dropout)]
    for layer, own in zip(layers, tf.unstack(tf.random.split(seed, len(layers))), strict=True):
        layer.seed, layer.strength = own, strength
    try:
        yield
    finally:
        for layer in layers:
            layer.seed, layer.strength = None, 1.0
