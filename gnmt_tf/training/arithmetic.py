"""How the layers compute in training: in float, or aware of quantisation."""

from typing import Any

import tensorflow as tf

from gnmt_tf.layers.arithmetic import Arithmetic, largest_weights, matrices
from gnmt_tf.layers.lstm_cell import ClippedLSTMCell
from gnmt_tf.models.weights import input_ranges
from gnmt_tf.system import process
from gnmt_tf.training.recurrence import Recurrence, lstm_sequence

# Importing tfmot sets this, which would change what `tf.keras` means to the rest of a program.
with process.environment(TF_USE_LEGACY_KERAS=""):
    from tensorflow_model_optimization.quantization.keras import quantizers

_MOMENTUM = 0.95
# tfmot's wrappers take neither LSTMs nor subclassed models, so its quantiser is called directly.
_QUANTIZER = quantizers.LastValueQuantizer(8, per_axis=False, symmetric=True, narrow_range=True)


def _rounded(x: tf.Tensor, limit: tf.Tensor) -> tf.Tensor:
    """x on 255 levels within +-`limit`. Inside that range, gradients pass straight through."""
    limit = tf.stop_gradient(limit)
    return _QUANTIZER(x, False, {"min_var": -limit, "max_var": limit})


class TrainingArithmetic(Arithmetic):
    """For one forward pass. Weights are read here, once: they may live on another machine."""

    def __init__(
        self,
        model: tf.Module,
        precision: tf.DType = tf.float32,
        recurrence: Recurrence = lstm_sequence,
    ) -> None:
        super().__init__(precision)
        self._recurrence = recurrence
        self._values = {id(weight): tf.identity(weight) for weight in model.variables}
        self.input_maxima: dict[int, tf.Tensor] = {}
        """The largest input that each quantised product has had."""

    def read(self, weight: tf.Variable) -> tf.Tensor:
        return self._values[id(weight)]

    def sequence(self, cell: Any, x: tf.Tensor, state: Any) -> tf.Tensor | None:
        return self._recurrence(cell, x, state) if isinstance(cell, ClippedLSTMCell) else None


class FakeQuantized(TrainingArithmetic):
    """8-bit weights and inputs to products, imitated in float (section 6)."""

    def __init__(self, model: tf.Module, *arguments: Any) -> None:
        super().__init__(model, *arguments)
        for weight in matrices(model):
            largest = tf.stop_gradient(largest_weights(weight))
            rounded = _rounded(self.read(weight) / largest, tf.constant(1.0))
            self._values[id(weight)] = rounded * largest
        self.input_maxima = {id(limit): tf.constant(0.0) for limit in input_ranges(model).values()}

    def raw_product(
        self, x: tf.Tensor, matrix: Any, limit: tf.Variable | None, transposed: bool
    ) -> tf.Tensor:
        if id(limit) in self.input_maxima:
            peak = tf.maximum(tf.stop_gradient(tf.reduce_max(tf.abs(x))), 1e-6)
            self.input_maxima[id(limit)] = tf.maximum(self.input_maxima[id(limit)], peak)
            limit = _or_first(limit, peak)
        return super().raw_product(x, matrix, limit, transposed)

    def operand(self, x: tf.Tensor, limit: Any = None) -> tf.Tensor:
        return super().operand(x if limit is None else _rounded(x, limit))


def update_ranges(model: tf.Module, input_maxima: list[tf.Tensor]) -> None:
    """Move each product's range towards the largest input that it had in this step."""
    for limit, peak in zip(input_ranges(model).values(), input_maxima, strict=True):
        limit.assign(_MOMENTUM * _or_first(limit, peak) + (1 - _MOMENTUM) * peak)


def _or_first(limit: tf.Variable, peak: tf.Tensor) -> tf.Tensor:
    return tf.where(limit > 0, limit, peak)
