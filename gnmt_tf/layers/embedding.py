"""A table of vectors for the vocabulary."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.linear import initializer


class Embedding(keras.layers.Layer):
    """Ids to vectors."""

    def __init__(self, size: int, units: int, *, init_range: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        start = initializer(init_range, units)
        self.table = self.add_weight("table", [size, units], initializer=start)
        self.int8: np.ndarray | None = None
        self.scales: np.ndarray | None = None

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        if self.int8 is None:
            return tf.gather(self.table, ids)
        return tf.cast(tf.gather(self.int8, ids), tf.float32) * tf.gather(self.scales, ids)


@contextlib.contextmanager
def int8_lookups(model: keras.Model) -> Iterator[None]:
    """Meanwhile, graphs look vectors up in int8 constants, with a scale for each row (eq. 12).

    The TFLite converter would give a looked-up table one scale, and unpack all of it to float.
    """
    embeddings = [layer for layer in model.submodules if isinstance(layer, Embedding)]
    for embedding in embeddings:
        table = embedding.table.numpy()
        embedding.scales = np.abs(table).max(axis=1, keepdims=True).clip(min=1e-30) / 127
        embedding.int8 = np.round(table / embedding.scales).astype(np.int8)
    try:
        yield
    finally:
        for embedding in embeddings:
            embedding.int8 = embedding.scales = None
