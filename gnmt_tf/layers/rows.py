"""Hypotheses as the rows of a matrix, so that the dead ones need not be computed."""

from typing import Any, NamedTuple, Self

import tensorflow as tf

from gnmt_tf.ops.arrays import count, find
from gnmt_tf.ops.shapes import reshaped, shape_of


class Rows(NamedTuple):
    """Links a grid of hypotheses, [sources, n], to the rows that are computed for them."""

    numbers: tf.Tensor
    """[sources, n]: each hypothesis's row. One that has none borrows another's."""
    places: tf.Tensor | None = None
    """Each row's place in the flattened grid, unless every hypothesis has a row."""

    @classmethod
    def every(cls, sources: Any, n: Any) -> Self:
        """A row for each hypothesis. Shapes then stay the same from step to step."""
        return cls(tf.reshape(tf.range(sources * n), [sources, n]))

    @classmethod
    def where(cls, live: tf.Tensor) -> Self:
        """A row for each true element of `live`, [sources, n], which must have one."""
        flat = tf.reshape(live, [-1])
        return cls(reshaped(tf.maximum(count(flat) - 1, 0), shape_of(live)), find(flat))

    def pack(self, grid: tf.Tensor) -> tf.Tensor:
        """[sources, n, ...] to [rows, ...]."""
        sources, n, *rest = shape_of(grid)
        flat = reshaped(grid, [sources * n, *rest])
        return flat if self.places is None else tf.gather(flat, self.places)

    def spread(self, rows: tf.Tensor) -> tf.Tensor:
        """[rows, ...] to [sources, n, ...]."""
        if self.places is None:
            return reshaped(rows, [*shape_of(self.numbers), *shape_of(rows)[1:]])
        return tf.gather(rows, self.numbers)
