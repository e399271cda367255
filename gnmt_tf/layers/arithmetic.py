"""How the layers compute. One set of equations serves float, training for int8, and int8."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

INT8, INT16 = 127, 32767
"""The largest values. Ranges are symmetric, so the lowest value of each type goes unused."""


class Arithmetic:
    """Float32, but for products, which are taken in `precision`. Subclasses quantise."""

    def __init__(self, precision: tf.DType = tf.float32) -> None:
        self._precision = precision

    def read(self, weight: tf.Variable) -> Any:
        """The value of a weight that a loop may need at every step."""
        return weight

    def matrix(self, weight: tf.Variable, ids: Any = None) -> Any:
        """What `product` takes for a kernel, a table, or the rows `ids` of a table."""
        return self.read(weight) if ids is None else tf.gather(self.read(weight), ids)

    def lookup(self, table: tf.Variable, ids: tf.Tensor) -> tf.Tensor:
        """Rows of a table, as floats."""
        return self.matrix(table, ids)

    def product(
        self, x: tf.Tensor, matrix: Any, limit: tf.Variable | None, transposed: bool
    ) -> tf.Tensor:
        """`x W`. In 8 bits, x is held within +-`limit`; without a limit it stays float."""
        return tf.cast(self.raw_product(x, matrix, limit, transposed), tf.float32)

    def raw_product(
        self, x: tf.Tensor, matrix: Any, limit: tf.Variable | None, transposed: bool
    ) -> tf.Tensor:
        """The same, still in `precision`."""
        return tf.matmul(self.operand(x, limit), self.operand(matrix), transpose_b=transposed)

    def operand(self, x: tf.Tensor, limit: Any = None) -> tf.Tensor:
        """x as it enters a product."""
        return tf.cast(x, self._precision)

    def sequence(self, cell: Any, x: tf.Tensor, state: Any) -> tf.Tensor | None:
        """A cell's outputs for x [time, batch, width], if there is a faster way than its steps."""
        return None

    def saturated(self, x: tf.Tensor, limit: Any) -> tf.Tensor:
        """Mark an element-wise result within +-`limit`, which fixed point rounds to 16 bits."""
        return x

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Meanwhile, layers that are called or traced compute in this way."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_FLOAT = Arithmetic()
_current = contextvars.ContextVar("arithmetic", default=_FLOAT)
arithmetic = _current.get


def matrices(model: tf.Module) -> list[tf.Variable]:
    """The weights that are quantised: every kernel and table."""
    return [weight for weight in model.trainable_variables if weight.shape.rank == 2]


def largest_weights(weight: tf.Variable) -> tf.Tensor:
    """s of eq. 12, for each output unit: a table's rows, or a kernel's columns."""
    axis = 1 if weight.name.split(":")[0].endswith("table") else 0
    return tf.maximum(tf.reduce_max(tf.abs(weight), axis, keepdims=True), 1e-30)


def to_int8(weight: tf.Variable) -> tuple[tf.Tensor, tf.Tensor]:
    """A matrix in whole numbers (eq. 12), and what one step of them is worth in each unit."""
    scales = largest_weights(weight) / INT8
    return tf.cast(tf.round(weight / scales), tf.int8), scales
