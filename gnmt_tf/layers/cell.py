"""What the recurrent layers ask of a cell."""

from collections.abc import Callable
from typing import Any, ClassVar

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.saveable import Saveable


class Cell(Saveable, keras.layers.Layer):
    """A cell whose input product, `project`, can be taken for all steps at once.

    Its `State` is a named tuple of [..., units] tensors, of which `m` is the output. It also works
    in `keras.layers.RNN`.
    """

    State: ClassVar[Any]

    def __init__(self, units: int, gates: int, init_range: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = self.output_size = units
        self.state_size = [units] * len(self.State._fields)
        self.project = Linear(gates * units, init_range=init_range)

    def build(self, input_shape: tf.TensorShape) -> None:
        for layer in self.submodules:
            if isinstance(layer, Linear):
                layer.build(input_shape if layer is self.project else [None, self.units])
        self.built = True

    def call(self, x: tf.Tensor, states: Any) -> tuple[tf.Tensor, Any]:
        state = self.advance(self.project(x), self.State(*states))
        return state.m, state

    def advance(self, projected: tf.Tensor, state: Any) -> Any:
        """One step, given `project(x)`."""
        raise NotImplementedError

    def zero_state(self, rows: int | tf.Tensor) -> Any:
        """The state before the first step."""
        return self.State(
            *[tf.zeros([rows, self.units], self.compute_dtype)] * len(self.state_size)
        )


def columns(x: tf.Tensor, parts: int) -> list[tf.Tensor]:
    """A matrix's columns in equal parts. Slices copy several times faster than `tf.split`."""

    @tf.custom_gradient
    def split(x: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., tf.Tensor]]:
        width = x.shape[1] // parts
        slices = [tf.slice(x, [0, index * width], [-1, width]) for index in range(parts)]
        return slices, lambda *gradients: tf.concat(gradients, axis=1)

    return list(split(x))
