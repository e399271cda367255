"""Attention over the source. Queries are [batch, n, width]: n steps, or n hypotheses.

Attention is computed in float even in fixed point (section 6).
"""

from typing import Any, NamedTuple

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.saveable import Saveable
from gnmt_tf.ops.shapes import reshaped, shape_of


class Memory(NamedTuple):
    """What attention needs of a source, computed once. In dot attention, axis 1 is the head."""

    keys: tf.Tensor
    values: tf.Tensor
    padding: tf.Tensor
    """[..., 1, source]: 0 at a real position, hugely negative after the end."""
    real: tf.Tensor
    """[..., source, 1]: 1 at a real position, 0 after the end."""

    @classmethod
    def of(cls, keys: tf.Tensor, values: tf.Tensor, mask: tf.Tensor) -> "Memory":
        """`mask`, [..., source], is true where the source is real."""
        row, column = (tf.cast(tf.expand_dims(mask, axis), values.dtype) for axis in (-2, -1))
        return cls(keys, values, (row - 1) * 1e9, column)

    def weights(self, scores: tf.Tensor) -> tf.Tensor:
        """The softmax over the source.

        It is summed by a product, whose rounding does not depend on the amount of padding. int8
        layers would magnify the least difference into another translation in another batch.
        """
        scores += self.padding
        shares = tf.exp(scores - tf.stop_gradient(tf.reduce_max(scores, -1, keepdims=True)))
        return shares / tf.matmul(shares, self.real)


class Attention(Saveable, keras.layers.Layer):
    """Attention in three steps, which a decoder takes apart: `query`, `memory` and `attend`."""

    def memory(self, source: tf.Tensor, mask: tf.Tensor) -> Memory:
        """Prepare the encoder's output, [batch, source, width]; `mask` is true where it is real."""
        raise NotImplementedError

    def attend(self, query: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the contexts, [batch, n, width], and the weights, [batch, n, source]."""
        raise NotImplementedError

    def call(self, x: tf.Tensor, source: tf.Tensor, real: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """All three steps, for x [batch, n, width]."""
        return self.attend(self.query(x), self.memory(source, real))


class AdditiveAttention(Attention):
    """Scores each position with one hidden layer (eq. 4)."""

    def __init__(self, units: int, *, init_range: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.key = Linear(units, init_range=init_range, ranged=False)
        self.query = Linear(units, use_bias=False, init_range=init_range, ranged=False)
        self.score = Linear(1, use_bias=False, init_range=init_range, ranged=False)

    def memory(self, source: tf.Tensor, mask: tf.Tensor) -> Memory:
        return Memory.of(self.key(source), source, mask)

    def attend(self, query: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tf.Tensor]:
        hidden = tf.tanh(tf.expand_dims(query, 2) + tf.expand_dims(memory.keys, 1))
        weights = memory.weights(tf.squeeze(self.score(hidden), -1))
        return tf.matmul(weights, memory.values), weights


class DotAttention(Attention):
    """Scaled dot products in several heads, each of which reads its own slice of the source."""

    def __init__(
        self, units: int, *, heads: int = 1, init_range: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if units % heads:
            raise ValueError(f"heads={heads} must divide units={units}")
        self.heads, self.scale = heads, (units // heads) ** -0.5
        self.key = Linear(units, use_bias=False, init_range=init_range, ranged=False)
        self.query = Linear(units, init_range=init_range, ranged=False)

    def memory(self, source: tf.Tensor, mask: tf.Tensor) -> Memory:
        keys, values = self._by_head(self.key(source)), self._by_head(source)
        memory = Memory.of(keys, values, tf.expand_dims(mask, 1))
        # A constant factor would be folded into the kernel in some signatures and not in others.
        keys *= memory.real * self.scale
        return memory._replace(keys=tf.transpose(keys, [0, 1, 3, 2]))  # once, not at every step

    def attend(self, query: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tf.Tensor]:
        """The weights are the heads' mean."""
        weights = memory.weights(tf.matmul(self._by_head(query), memory.keys))
        contexts = tf.transpose(tf.matmul(weights, memory.values), [0, 2, 1, 3])
        width = self.heads * memory.values.shape[-1]
        return reshaped(contexts, [*shape_of(query)[:2], width]), tf.reduce_mean(weights, 1)

    def _by_head(self, x: tf.Tensor) -> tf.Tensor:
        batch, positions, width = shape_of(x)
        split = reshaped(x, [batch, positions, self.heads, width // self.heads])
        return tf.transpose(split, [0, 2, 1, 3])
