"""All that search knows of a model."""

from typing import Any, Protocol

import tensorflow as tf


class Decoder(Protocol):
    """A model that extends hypotheses one piece at a time."""

    def encode(self, source: tf.Tensor, listed: tf.Tensor | None = None) -> tuple[Any, Any]:
        """Ids [batch, source] to a memory and a first state, a nest of [batch, ...] tensors.

        Given `listed` ids, [batch, n], `step` returns their logits alone; `PAD`'s is never chosen.
        """

    def step(self, ids: tf.Tensor, state: Any, memory: Any) -> tuple[tf.Tensor, Any, tf.Tensor]:
        """Ids [batch, n] and a state of [batch, n, ...] tensors to logits, state and attention."""


def start(
    model: Decoder, source: tf.Tensor, hypotheses: int | tf.Tensor, listed: tf.Tensor | None = None
) -> tuple[Any, Any]:
    """Encode, and give each of a source's hypotheses the first state."""
    memory, state = model.encode(source, listed)
    return memory, tf.nest.map_structure(lambda x: spread(x, hypotheses), state)


def spread(x: tf.Tensor, hypotheses: int | tf.Tensor) -> tf.Tensor:
    """[batch, width] to [batch, hypotheses, width]."""
    return tf.tile(tf.expand_dims(x, 1), [1, hypotheses, 1])
