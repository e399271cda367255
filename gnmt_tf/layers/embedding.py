"""A table of vectors for the vocabulary."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.linear import initializer


class _Int8(NamedTuple):
    values: np.ndarray
    scales: np.ndarray
    """Whole numbers of `unit`s: the converter would round floats to 8 bits."""
    unit: float


class Embedding(keras.layers.Layer):
    """Ids to vectors."""

    def __init__(self, size: int, units: int, *, init_range: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        start = initializer(init_range, units)
        self.table = self.add_weight("table", [size, units], initializer=start)
        self.stored: _Int8 | None = None

    @property
    def vectors(self) -> tf.Tensor:
        """The whole table, as lookups see it."""
        if self.stored is None:
            return self.table
        return tf.constant(self.stored.values * self.stored.scales * self.stored.unit, tf.float32)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        if self.stored is None:
            return tf.gather(self.table, ids)
        values, scales = (tf.cast(tf.gather(x, ids), tf.float32) for x in self.stored[:2])
        return values * (scales * self.stored.unit)


@contextlib.contextmanager
def int8_lookups(model: keras.Model) -> Iterator[None]:
    """Meanwhile, graphs look vectors up in int8 constants, with a scale for each row (eq. 12).

    The TFLite converter would give a looked-up table one scale, and unpack all of it to float.
    A softmax over `vectors` quantises to the same bytes, which the file then holds once.
    """
    embeddings = [layer for layer in model.submodules if isinstance(layer, Embedding)]
    for embedding in embeddings:
        table = embedding.table.numpy()
        scales = np.abs(table).max(axis=1, keepdims=True).clip(min=1e-30) / 127
        values, unit = np.round(table / scales).astype(np.int8), float(scales.max()) / 2**23
        embedding.stored = _Int8(values, np.ceil(scales / unit).astype(np.int32), unit)
    try:
        yield
    finally:
        for embedding in embeddings:
            embedding.stored = None
