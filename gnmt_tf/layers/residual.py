"""One level of a residual stack."""

import contextlib
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.dropout import Dropout
from gnmt_tf.layers.ranges import Clip, normalize
from gnmt_tf.layers.recurrent import Bidirectional, Recurrent
from gnmt_tf.layers.saveable import Saveable


def placed(device: str) -> contextlib.AbstractContextManager[Any]:
    """`tf.device`, but an empty name leaves the caller's choice in force."""
    return tf.device(device) if device else contextlib.nullcontext()


class Residual(Saveable, keras.layers.Layer):
    """Wraps a recurrent layer as `clip(layer(x) + x)` (eq. 6 and 10).

    A context joins the layer's input but not the sum. With `skip` off there is no sum, as in the
    paper's two lowest layers. A `device` holds its weights and runs its whole sequences.
    """

    def __init__(
        self,
        layer: Recurrent | Bidirectional,
        *,
        skip: bool = True,
        clip: float = 1.0,
        normalized: bool = False,
        dropout: float = 0.0,
        device: str = "",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.layer, self.skip, self.normalized = layer, skip, normalized
        self.device = device
        self.clip = Clip(clip)
        self.dropout = Dropout(dropout)

    def call(
        self,
        x: tf.Tensor,
        context: tf.Tensor | None = None,
        training: bool = False,
        **layer_arguments: Any,
    ) -> Any:
        """Whole sequences, [batch, time, width], and the final state if the layer returns it."""
        with placed(self.device):
            m = self.layer(self._input(x, context), **layer_arguments)
            m, *final = m if isinstance(m, tuple) else (m,)
            y = self._output(x, self.dropout(m, training=training))
        return (y, *final) if final else y

    def step(
        self, x: tf.Tensor, state: Any, context: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, Any]:
        """One position, [..., width]."""
        m, state = self.layer.cell(self._input(x, context), state)
        return self._output(x, m), state

    def _input(self, x: tf.Tensor, context: tf.Tensor | None) -> tf.Tensor:
        x = normalize(x) if self.normalized else x
        return x if context is None else tf.concat([x, context], axis=-1)

    def _output(self, x: tf.Tensor, m: tf.Tensor) -> tf.Tensor:
        return self.clip(m + x) if self.skip else m


def step_through(
    stack: Sequence[Residual], x: tf.Tensor, states: Sequence[Any], context: tf.Tensor | None = None
) -> tuple[tf.Tensor, tuple[Any, ...]]:
    """One position, from the bottom of a stack to its top: the output and each layer's state."""
    new = []
    for layer, state in zip(stack, states, strict=True):
        x, state = layer.step(x, state, context)
        new.append(state)
    return x, tuple(new)


def final_states(
    stack: Sequence[Residual], x: tf.Tensor, lengths: tf.Tensor, training: bool
) -> list[Any]:
    """Each layer's state at the end of sequences of these lengths."""
    states = []
    for layer in stack:
        x, state = layer(x, until=lengths, training=training)
        states.append(state)
    return states
