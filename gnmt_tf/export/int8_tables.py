"""Embeddings for the .tflite: int8 constants, with a scale for each row."""

from typing import Any

import numpy as np
import tensorflow as tf

from gnmt_tf.layers.arithmetic import Arithmetic, to_int8
from gnmt_tf.layers.embedding import Embedding


class Int8Tables(Arithmetic):
    """The converter quantises kernels well, but would give a looked-up table a single scale.

    The tables are eager tensors, which a SavedModel holds once however many functions use them.
    """

    def __init__(self, model: tf.Module) -> None:
        super().__init__()
        self._tables, self._rounded = {}, {}
        for table in (layer.table for layer in model.submodules if isinstance(layer, Embedding)):
            values, scales = (x.numpy() for x in to_int8(table))
            # Scales are whole numbers of a tiny unit: the converter would round floats to 8 bits.
            unit = float(scales.max()) / 2**23
            scales = np.ceil(scales / unit).astype(np.int32)
            self._tables[id(table)] = tf.constant(values), tf.constant(scales), unit
            self._rounded[id(table)] = tf.constant(values * scales * unit, tf.float32)

    def read(self, weight: tf.Variable) -> Any:
        """A table comes rounded. It then quantises to the same bytes, which the file holds once."""
        return self._rounded.get(id(weight), weight)

    def lookup(self, table: tf.Variable, ids: tf.Tensor) -> tf.Tensor:
        *whole, unit = self._tables[id(table)]
        values, scales = (tf.cast(tf.gather(x, ids), tf.float32) for x in whole)
        return values * (scales * unit)
