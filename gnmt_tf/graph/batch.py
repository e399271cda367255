"""Many rows in one call, each with its own result and status."""

from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.formats.limits import MAX_ROW_BYTES, Status
from gnmt_tf.graph.translation import Search, TranslationGraph
from gnmt_tf.ops.arrays import Slices, find, previous, splice, transposed
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.text.characters import ROW_END
from gnmt_tf.vocab.segmenter import Match

SEARCH_BATCH = 32
"""The most sentences that a search is given."""


class Batch(NamedTuple):
    """n alternatives for each row. Those past its `found`, and a refused row's one, are empty."""

    pool: tf.Tensor
    translations: Slices
    """[rows, n], of `pool`."""
    scores: tf.Tensor
    """[rows, n]"""
    found: tf.Tensor
    status: tf.Tensor
    confidence: tf.Tensor
    links: tf.Tensor | None
    """As in `Translated`."""


def ended_rows(text: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The rows, each with a `ROW_END`, and which were emptied for being too long.

    One more row follows, so that a graph has something to read even when the batch is empty.
    """
    too_long, size = lengths > MAX_ROW_BYTES, tf.size(text)
    starts, ones = tf.cumsum(lengths, exclusive=True), tf.ones_like(lengths)
    ended = Slices(
        tf.stack([starts, ones * size], axis=1), tf.stack([tf.where(too_long, 0, lengths), ones], 1)
    )
    rows = splice(tf.concat([tf.cast(text, tf.int32), [ROW_END]], axis=0), ended)
    return tf.concat([rows, [ROW_END]], axis=0), too_long


def translate_batch(
    graph: TranslationGraph,
    text: tf.Tensor,
    lengths: tf.Tensor,
    tokenize: Match,
    search: Search,
    batch_pieces: int = 0,
) -> Batch:
    """Translate rows of these `lengths`, which lie one after another in `text`."""
    rows, too_long = ended_rows(text, lengths)
    result = graph(rows, tokenize, search, SEARCH_BATCH, batch_pieces)
    n = shape_of(result.scores)[1]

    def by_row(x: tf.Tensor) -> tf.Tensor:
        return transposed(tf.reshape(x, [n, -1]))[:-1]

    limits = find(tf.equal(result.text, ROW_END))
    starts = previous(limits + 1, 0)
    status = tf.where(too_long, int(Status.TOO_LONG), result.status[:-1])
    refused = too_long | tf.equal(status, Status.INVALID_UTF8)
    found = tf.where(refused, 1, result.found[:-1])
    hidden = refused[:, None] | (tf.range(n)[None] >= found[:, None])
    if (links := result.links) is not None:
        links = tf.gather(links, find(tf.gather(status, links[:, 0]) != Status.INVALID_UTF8))
    return Batch(
        result.text,
        Slices(by_row(starts), tf.where(hidden, 0, by_row(limits - starts))),
        tf.where(hidden, 0.0, result.scores[:-1]),
        found,
        status,
        tf.where(refused, 0.0, result.confidence[:-1]),
        links,
    )
