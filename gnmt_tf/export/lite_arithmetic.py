"""How the layers compute in the .tflite: tables in int8, and sequences in short stretches."""

from typing import Any

import numpy as np
import tensorflow as tf

from gnmt_tf.layers.arithmetic import Arithmetic, to_int8
from gnmt_tf.layers.embedding import Embedding
from gnmt_tf.layers.recurrent import scan
from gnmt_tf.ops.shapes import loop, shape_of

_STRETCH_ROWS = 200
"""A stretch has as many time steps as make about this many rows."""


class LiteArithmetic(Arithmetic):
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

    def sequence(self, cell: Any, x: tf.Tensor, state: Any) -> tf.Tensor | None:
        """LiteRT copies all of a loop's outputs at each step, so a batch takes two nested loops."""
        steps, batch, _ = shape_of(x)
        if not tf.is_tensor(batch):
            return None
        length = _STRETCH_ROWS // tf.maximum(batch, 1) + 1

        def stretch(carried: tuple[Any, ...]) -> tuple[Any, ...]:
            done, old, outputs = carried
            new, state = scan(cell, x[done : done + length], old)
            return done + length, state, tf.concat([outputs, new], axis=0)

        start = tf.constant(0), state, tf.expand_dims(state.m, 0)
        return loop(lambda carried: carried[0] < steps, stretch, start, ragged=True)[2][1:]
