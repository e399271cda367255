"""Operations on flat int32 arrays. Like all the text rules, they use TFLite's built-in ops only."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf


class Slices(NamedTuple):
    """Stretches of some array. The two tensors have the same shape."""

    starts: tf.Tensor
    lengths: tf.Tensor

    def take(self, indices: tf.Tensor) -> "Slices":
        """The slices at `indices`."""
        return Slices(tf.gather(self.starts, indices), tf.gather(self.lengths, indices))


def pool_of(strings: Iterable[bytes]) -> tuple[np.ndarray, Slices]:
    """Join constant strings into one array, and say where each lies."""
    listed = list(strings)
    lengths = np.array([len(string) for string in listed], np.int32)
    pool = np.frombuffer(b"".join(listed), np.uint8).astype(np.int32)
    return pool, Slices(np.cumsum(lengths, dtype=np.int32) - lengths, lengths)


def splice(pool: tf.Tensor, slices: Slices) -> tf.Tensor:
    """The slices of `pool`, one after another in row-major order."""
    starts, lengths = (tf.reshape(x, [-1]) for x in slices)
    ends = tf.cumsum(lengths)
    owners = _owners(lengths, ends)
    return tf.gather(pool, positions(owners) + tf.gather(starts + lengths - ends, owners))


def repeat(values: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
    """Each value as many times as the same place in `times` says, in row-major order."""
    times = tf.reshape(times, [-1])
    return tf.gather(tf.reshape(values, [-1]), _owners(times, tf.cumsum(times)))


def _owners(lengths: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
    total = tf.reduce_sum(lengths, keepdims=True)
    return tf.cumsum(tf.scatter_nd(tf.expand_dims(ends, 1), tf.ones_like(ends), total + 1))[:-1]


def positions(x: tf.Tensor) -> tf.Tensor:
    """0, 1, ... for each element of a flat array."""
    return tf.range(tf.shape(x)[0])


def find(mask: tf.Tensor) -> tf.Tensor:
    """The positions where a flat mask is true."""
    return tf.cast(tf.squeeze(tf.where(mask), 1), tf.int32)


def count(mask: tf.Tensor, *, exclusive: bool = False) -> tf.Tensor:
    """How many elements are true, up to each position of the last axis."""
    return tf.cumsum(tf.cast(mask, tf.int32), axis=mask.shape.rank - 1, exclusive=exclusive)


def previous(x: tf.Tensor, first: Any) -> tf.Tensor:
    """Each element's left neighbour."""
    return tf.concat([[first], x[:-1]], axis=0)


def following(x: tf.Tensor, last: Any) -> tf.Tensor:
    """Each element's right neighbour."""
    return tf.concat([x[1:], [last]], axis=0)


def among(labels: tf.Tensor, members: Iterable[int], size: int) -> tf.Tensor:
    """Whether each label, in range(size), is one of `members`."""
    return tf.gather(np.isin(np.arange(size), list(members)), labels)


def latest(mask: tf.Tensor) -> tf.Tensor:
    """For each position, the last one up to it where a flat mask is true, or 0 before the first."""
    return tf.gather(tf.concat([[0], find(mask)], axis=0), count(mask))


def earliest(mask: tf.Tensor) -> tf.Tensor:
    """For each position, the first one from it where a flat mask is true, as its last must be."""
    return tf.gather(find(mask), count(mask, exclusive=True))


def ones(mask: tf.Tensor) -> tf.Tensor:
    """1 where a mask is true, and else 0."""
    return tf.cast(mask, tf.int32)


def totals(values: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """For each element, the sum over its group. `groups` rises from 0 or more."""
    return tf.gather(tf.math.unsorted_segment_sum(values, groups, groups[-1] + 1), groups)


def transposed(x: tf.Tensor) -> tf.Tensor:
    """Of a matrix. oneDNN logs an error for `tf.transpose` of integers on some CPUs."""
    rows, columns = tf.unstack(tf.shape(x))
    places = tf.range(rows)[None] * columns + tf.range(columns)[:, None]
    return tf.gather(tf.reshape(x, [-1]), places)
