"""The pieces that a translation of a given source is likely to need."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import tensorflow as tf

from gnmt_tf.layers.softmax import ShortlistIds
from gnmt_tf.ops.shapes import reshaped, shape_of
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.vocab.lexical_table import ALWAYS_SHORTLISTED, LexicalTable
from gnmt_tf.vocab.vocabulary import EOS, PAD

_LEAST_OWN = 128
_CANDIDATES = 32
_OWN_STEP, _SOURCE_STEP = 32, 16
"""A source starts with two steps of own pieces, and gets another for each step of its length."""
# A weight is stored in a byte. Sums are of whole numbers, so that they are exact.
_VALUES = np.array([*np.arange(255) ** 2, 1 << 22], np.int32)


class Shortlist:
    """A lexical shortlist: from ids [batch, source] to at most `size` target ids for each.

    All start with `EOS` and the commonest pieces. The rest are a source's own pieces (so that names
    can be copied) and then those that its pieces suggest most strongly, whatever else is in the
    batch. Each of those is multiplied in float, at many times the cost of a common one, so a short
    source gets fewer.
    """

    END_COLUMN = 0
    """Where `EOS` is in every list."""

    def __init__(
        self, size: int, least_own: int, lexical_table: LexicalTable, suppressed: Sequence[int]
    ) -> None:
        self._pieces = pieces = len(lexical_table.table)
        common = lexical_table.common[~np.isin(lexical_table.common, [EOS, *suppressed])]
        self._common = np.array([EOS, *common[: size - least_own - 1]], np.int32)
        self._own = size - len(self._common)

        table = np.column_stack([np.arange(pieces), lexical_table.table])
        weights = np.column_stack([np.full(pieces, 255), lexical_table.weights])
        weights[np.isin(table, [*self._common, *suppressed])] = 0
        weights[PAD] = 0
        strongest = np.argsort(-weights, kind="stable")[:, : _CANDIDATES + 1]
        table, weights = (np.take_along_axis(x, strongest, 1) for x in (table, weights))
        # As tensors, which a SavedModel holds once however many functions use them.
        with tf.init_scope():
            self._table = tf.constant(table.astype(np.uint16).view(np.int16))
            self._weights = tf.constant(weights, tf.uint8)

    @classmethod
    def of(cls, size: int, assets: TextAssets) -> Self:
        """With room, if `size` allows, for every piece of the longest sentence."""
        own = max(_LEAST_OWN, min(assets.profile.longest, size - ALWAYS_SHORTLISTED - 1))
        return cls(size, own, assets.lexical_table, assets.vocabulary.suppressed)

    def __call__(self, source: tf.Tensor) -> ShortlistIds:
        batch, width = shape_of(source)
        ids = tf.cast(tf.gather(self._table, source), tf.int32) % (1 << 16)
        weights = tf.gather(_VALUES, tf.cast(tf.gather(self._weights, source), tf.int32))
        keys = ids + tf.range(batch)[:, None, None] * self._pieces
        totals = tf.scatter_nd(
            tf.reshape(keys, [-1, 1]), tf.reshape(weights, [-1]), [batch * self._pieces]
        )
        totals, own = tf.math.top_k(reshaped(totals, [batch, self._pieces]), self._own)
        lengths = tf.reduce_sum(tf.cast(source > PAD, tf.int32), axis=1, keepdims=True)
        wanted = (totals > 0) & (tf.range(self._own) < self._room(lengths))
        return ShortlistIds(self._common, tf.where(wanted, own, PAD), self._room(width))

    def _room(self, length: Any) -> Any:
        least = tf.minimum if tf.is_tensor(length) else min
        return least((length // _SOURCE_STEP + 2) * _OWN_STEP, self._own)
