"""Many rows in one call, each with its own result and status."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.limits import MAX_ROW_BYTES, Status
from gnmt_tf.pipeline.graph import Search, TranslationGraph
from gnmt_tf.text.arrays import Slices, find, previous, splice
from gnmt_tf.text.characters import ROW_END

SEARCH_BATCH = 32
"""The most sentences that a search is given."""


class Batch(NamedTuple):
    """n alternatives for each row. A row that is refused has one, which is empty."""

    pool: tf.Tensor
    translations: Slices
    """[rows, n], of `pool`."""
    scores: tf.Tensor
    """[rows, n]"""
    found: tf.Tensor
    status: tf.Tensor


def translate_batch(
    graph: TranslationGraph,
    text: tf.Tensor,
    lengths: tf.Tensor,
    tokenize: Callable[[tf.Tensor], tf.Tensor],
    search: Search,
    n_best: int | tf.Tensor = 1,
) -> Batch:
    """Translate rows of these `lengths`, which lie one after another in `text`."""
    too_long, size = lengths > MAX_ROW_BYTES, tf.size(text)
    starts, ones = tf.cumsum(lengths, exclusive=True), tf.ones_like(lengths)
    ended = Slices(
        tf.stack([starts, ones * size], axis=1), tf.stack([tf.where(too_long, 0, lengths), ones], 1)
    )
    rows = splice(tf.concat([tf.cast(text, tf.int32), [ROW_END]], axis=0), ended)
    # One more row, so that the graph has something to read even when the batch is empty.
    result = graph(tf.concat([rows, [ROW_END]], axis=0), tokenize, search, SEARCH_BATCH, n_best)

    def by_row(x: tf.Tensor) -> tf.Tensor:
        return tf.transpose(tf.reshape(x, [n_best, -1]))[:-1]

    limits = find(tf.equal(result.text, ROW_END))
    starts = previous(limits + 1, 0)
    status = tf.where(too_long, int(Status.TOO_LONG), result.status[:-1])
    refused = too_long | tf.equal(status, Status.INVALID_UTF8)
    return Batch(
        result.text,
        Slices(by_row(starts), tf.where(refused[:, None], 0, by_row(limits - starts))),
        tf.where(refused[:, None], 0.0, result.scores[:-1]),
        tf.where(refused, 1, result.found[:-1]),
        status,
    )
