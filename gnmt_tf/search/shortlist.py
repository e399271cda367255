"""The few hundred pieces that a translation of a given source is likely to need."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from gnmt_tf.shapes import shape_of
from gnmt_tf.text.codec import Partners
from gnmt_tf.text.vocabulary import EOS, PAD


@dataclasses.dataclass(frozen=True)
class Shortlist:
    """Calling it on ids [batch, source] returns distinct ids [batch, size], padded with `PAD`.

    A source's list takes the common pieces, its own pieces (so that names can be copied), then each
    piece's first partner, each one's second, and so on until it is full. It depends on no other
    source. The size is fixed because LiteRT plans a loop anew at each step if it is not.
    """

    size: int
    partners: Partners
    unwritable: Sequence[int]

    def __call__(self, source: tf.Tensor) -> tf.Tensor:
        pieces, batch = len(self.partners.table), shape_of(source)[0]
        table = np.column_stack([np.arange(pieces), self.partners.table])
        table[np.isin(table, self.unwritable)] = PAD
        table = table.astype(np.int16 if pieces <= 1 << 15 else np.int32)
        by_rank = tf.transpose(tf.cast(tf.gather(table, source), tf.int32), [0, 2, 1])
        common = np.setdiff1d([EOS, *self.partners.common], self.unwritable).astype(np.int32)
        ids = tf.concat([tf.tile(common[None], [batch, 1]), tf.reshape(by_rank, [batch, -1])], 1)

        rows = tf.expand_dims(tf.range(batch), 1)
        keys = tf.reshape(ids + rows * pieces, [-1])
        places = tf.range(tf.size(keys))
        firsts = tf.gather(tf.math.unsorted_segment_min(places, keys, batch * pieces), keys)
        kept = tf.cast(tf.reshape(tf.equal(firsts, places), [batch, -1]) & (ids > PAD), tf.int32)
        # What does not fit is summed into one more column, which is then dropped.
        width = self.size + 1
        columns = tf.minimum(tf.cumsum(kept, axis=1) - 1, self.size)
        targets = tf.reshape(columns + rows * width, [-1, 1])
        packed = tf.scatter_nd(targets, tf.reshape(ids * kept, [-1]), [batch * width])
        return tf.reshape(packed, [batch, width])[:, : self.size]
