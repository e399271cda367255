"""The product in front of the softmax."""

from typing import Any, NamedTuple

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.embedding import Embedding
from gnmt_tf.layers.linear import product
from gnmt_tf.text.vocabulary import PAD


class OutputRows(NamedTuple):
    """The layer's weights for n ids, which differ from source to source."""

    vectors: tf.Tensor
    """[batch, units, n]"""
    bias: tf.Tensor
    """[batch, 1, n]"""
    padding: tf.Tensor
    """[batch, 1, n]: hugely negative where the id is `PAD`."""


class SoftmaxLayer(keras.layers.Layer):
    """Vectors to logits, held within +-`clip` unless that is 0 (eq. 13)."""

    def __init__(self, embedding: Embedding, *, clip: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.embedding, self.clip = embedding, clip
        self.bias = self.add_weight("bias", embedding.table.shape[:1], initializer="zeros")

    def rows(self, ids: tf.Tensor) -> OutputRows:
        """Look up ids [batch, n] once, for use at every step."""
        vectors, ids = tf.transpose(self.embedding(ids), [0, 2, 1]), tf.expand_dims(ids, 1)
        padding = tf.cast(tf.equal(ids, PAD), vectors.dtype) * -1e9
        return OutputRows(vectors, tf.gather(self.bias, ids), padding)

    def call(
        self, x: tf.Tensor, among: tf.Tensor | None = None, rows: OutputRows | None = None
    ) -> tf.Tensor:
        """The logits of every id, of the ids `among`, [n], or of each source's own `rows`."""
        if rows is not None:
            return self._clipped(tf.matmul(x, rows.vectors) + rows.bias) + rows.padding
        table = self.embedding.table if among is None else self.embedding(among)
        bias = self.bias if among is None else tf.gather(self.bias, among)
        return self._clipped(tf.nn.bias_add(product(x, table, transposed=True), bias))

    def _clipped(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(logits, -self.clip, self.clip) if self.clip else logits
