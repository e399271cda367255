"""The product in front of the softmax."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.arithmetic import arithmetic
from gnmt_tf.layers.embedding import Embedding
from gnmt_tf.layers.linear import affine, input_range
from gnmt_tf.layers.rows import Rows
from gnmt_tf.layers.saveable import Saveable
from gnmt_tf.vocab.vocabulary import PAD


class ShortlistIds(NamedTuple):
    """The ids whose logits are wanted, in that order."""

    common: np.ndarray
    """For every source. Their weights are a constant of an exported graph, so int8 serves."""
    own: tf.Tensor
    """[batch, n], padded with `PAD`."""
    used: Any = None
    """Past this many columns of `own` there is only padding."""


class Outputs(NamedTuple):
    """The layer's weights for some ids."""

    vectors: Any
    """[n, units], as the arithmetic holds a matrix."""
    bias: tf.Tensor


class OwnOutputs(NamedTuple):
    """The layer's weights for ids that differ from source to source."""

    vectors: tf.Tensor
    """[batch, units, used]"""
    bias: tf.Tensor
    """[batch, 1, n]"""
    padding: tf.Tensor
    """[batch, 1, n]: hugely negative where the id is `PAD`."""


class SoftmaxLayer(Saveable, keras.layers.Layer):
    """Vectors to logits, held within +-`clip` unless that is 0 (eq. 13)."""

    def __init__(self, embedding: Embedding, *, clip: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.embedding, self.clip = embedding, clip
        self.bias = self.add_weight("bias", embedding.table.shape[:1], initializer="zeros")
        self.range = input_range(self)

    def outputs(self, ids: tf.Tensor | np.ndarray) -> Outputs:
        """The output vectors and biases of ids [n], for `call`'s `among`."""
        return Outputs(arithmetic().matrix(self.embedding.table, ids), tf.gather(self.bias, ids))

    def own_outputs(self, listed: ShortlistIds) -> OwnOutputs:
        """Look up each source's own ids once, for use at every step."""
        vectors, ids = self.embedding(listed.own[:, : listed.used]), tf.expand_dims(listed.own, 1)
        padding = tf.cast(tf.equal(ids, PAD), vectors.dtype) * -1e9
        return OwnOutputs(tf.transpose(vectors, [0, 2, 1]), tf.gather(self.bias, ids), padding)

    def call(self, x: tf.Tensor, among: Outputs | None = None) -> tf.Tensor:
        """The logits of every id, or of those `among`."""
        vectors, bias = among or (arithmetic().matrix(self.embedding.table), self.bias)
        return self._clipped(affine(x, vectors, bias, self.range, transposed=True))

    def own_logits(self, x: tf.Tensor, own: OwnOutputs, rows: Rows) -> tf.Tensor:
        """For each row of `x`, the logits of its source's own ids."""
        # Back to the full width: the softmax's rounding must not depend on the rest of the batch.
        width, used = own.bias.shape[2], tf.matmul(rows.spread(x), own.vectors)
        logits = tf.slice(tf.pad(used, [[0, 0], [0, 0], [0, width]]), [0, 0, 0], [-1, -1, width])
        logits += own.bias
        return rows.pack(self._clipped(logits) + own.padding)

    def _clipped(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(logits, -self.clip, self.clip) if self.clip else logits
