"""Attention over the source. Queries are [batch, n, width]: n steps, or n hypotheses."""

from typing import Any, NamedTuple

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.linear import Linear
from gnmt_tf.shapes import shape_of


class Memory(NamedTuple):
    """What attention needs of a source, computed once."""

    keys: tf.Tensor
    values: tf.Tensor
    padding: tf.Tensor
    """[batch, 1, source]: 0 at a real position, hugely negative after the end."""


def _padding(mask: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    return (tf.cast(tf.expand_dims(mask, 1), dtype) - 1) * 1e9


class AdditiveAttention(keras.layers.Layer):
    """Scores each position with one hidden layer (eq. 4)."""

    def __init__(self, units: int, *, init_range: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.key = Linear(units, init_range=init_range)
        self.query = Linear(units, use_bias=False, init_range=init_range)
        self.score = Linear(1, use_bias=False, init_range=init_range)

    def remember(self, source: tf.Tensor, mask: tf.Tensor) -> Memory:
        """Prepare the encoder's output, [batch, source, width]; `mask` is true where it is real."""
        return Memory(self.key(source), source, _padding(mask, source.dtype))

    def call(self, query: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the contexts, [batch, n, width], and the weights, [batch, n, source]."""
        hidden = tf.tanh(tf.expand_dims(self.query(query), 2) + tf.expand_dims(memory.keys, 1))
        weights = tf.nn.softmax(tf.squeeze(self.score(hidden), -1) + memory.padding)
        return tf.matmul(weights, memory.values), weights


class DotAttention(keras.layers.Layer):
    """Scaled dot products in several heads, each of which reads its own slice of the source."""

    def __init__(
        self, units: int, *, heads: int = 1, init_range: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.heads, self.scale = heads, (units // heads) ** -0.5
        self.key = Linear(units, use_bias=False, init_range=init_range)
        self.query = Linear(units, init_range=init_range)

    def remember(self, source: tf.Tensor, mask: tf.Tensor) -> Memory:
        """Prepare the encoder's output, [batch, source, width]; `mask` is true where it is real."""
        keys = self._by_head(self.key(source) * self.scale)
        return Memory(keys, self._by_head(source), _padding(mask, source.dtype))

    def call(self, query: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the contexts, [batch, n, width], and the heads' mean weights."""
        scores = tf.matmul(self._by_head(self.query(query)), memory.keys, transpose_b=True)
        weights = tf.nn.softmax(scores + tf.expand_dims(memory.padding, 1))
        contexts = tf.transpose(tf.matmul(weights, memory.values), [0, 2, 1, 3])
        width = self.heads * memory.values.shape[-1]
        return tf.reshape(contexts, [*shape_of(query)[:2], width]), tf.reduce_mean(weights, 1)

    def _by_head(self, x: tf.Tensor) -> tf.Tensor:
        batch, positions, width = shape_of(x)
        split = tf.reshape(x, [batch, positions, self.heads, width // self.heads])
        return tf.transpose(split, [0, 2, 1, 3])
