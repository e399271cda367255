"""Sentences, as ids, cut into parts that the network can take."""

from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from gnmt_tf.ops.arrays import Slices, count, find, previous
from gnmt_tf.vocab import placeholders
from gnmt_tf.vocab.vocabulary import EOS, FIRST_BYTE, PAD, Vocabulary

_MARK_ID = FIRST_BYTE + placeholders.SENTENCE_MARK
_CLAUSE_END = regex.compile(r"\p{Terminal_Punctuation}$")


class Parts(NamedTuple):
    """The arrays for parts have one spare element at the end."""

    ids: tf.Tensor
    """All the sentences' ids, each sentence behind a mark."""
    starts: tf.Tensor
    lengths: tf.Tensor
    whole: tf.Tensor
    """It starts a sentence, rather than carrying one on."""
    sentences: tf.Tensor
    first_spans: tf.Tensor
    """The number of its first protected span."""

    def source(self, chosen: tf.Tensor) -> tf.Tensor:
        """The network's input for some parts, [chosen, time], with placeholders numbered."""
        ids = self.arrange(self.ids, chosen, EOS)
        held = is_placeholder(ids)
        return tf.where(held, ids + count(held, exclusive=True), ids)

    def arrange(self, values: tf.Tensor, chosen: tf.Tensor, end: int) -> tf.Tensor:
        """A value for each of `ids`, laid out as `source` is: each part's, `end`, then `PAD`."""
        return padded(values, Slices(self.starts, self.lengths).take(chosen), end)


def padded(values: tf.Tensor, rows: Slices, end: int) -> tf.Tensor:
    """[rows, time]: each slice of `values`, then `end`, then `PAD`. No slice has the last value."""
    starts, lengths = (x[:, None] for x in rows)
    columns = tf.range(tf.reduce_max(lengths) + 1)[None]
    values = tf.gather(values, starts + tf.minimum(columns, lengths))
    return tf.where(columns < lengths, values, tf.where(tf.equal(columns, lengths), end, PAD))


def is_placeholder(ids: tf.Tensor) -> tf.Tensor:
    """Whether each id stands for a protected span."""
    return (ids >= FIRST_BYTE + placeholders.FIRST) & (ids < FIRST_BYTE + placeholders.END)


class SentenceCutter:
    """Cuts a sentence that has too many pieces or placeholders: at a clause, or else a word."""

    def __init__(self, vocabulary: Vocabulary, longest: int) -> None:
        self._longest = longest
        pieces = vocabulary.pieces
        self._starts_word = np.array([piece[:1] == b" " for piece in pieces], np.int32)
        ends_clause = [_CLAUSE_END.search(piece.decode(errors="ignore")) for piece in pieces]
        # A comma that no space follows is inside a number, unless it is a full-width one.
        self._ends_clause = np.array(
            [0 if not end else 1 if end[0].isascii() else 2 for end in ends_clause], np.int32
        )

    def __call__(self, ids: tf.Tensor) -> Parts:
        marks = tf.equal(ids, _MARK_ID)
        # Running totals of what a part may hold only so much of.
        totals = count(tf.stack([~marks, is_placeholder(ids)]), exclusive=True)
        limits = [[self._longest], [placeholders.SLOTS]]

        def overfull(begins: tf.Tensor) -> tf.Tensor:
            at = tf.gather(totals, find(begins), axis=1)
            return tf.reduce_any(tf.pad(at, [[0, 0], [0, 1]])[:, 1:] - at > limits)

        (begins,) = tf.while_loop(
            overfull, lambda begins: [self._cut_once(ids, totals, begins)], [marks], [marks.shape]
        )
        places = find(begins)
        whole = tf.gather(marks, places)
        pieces, spans = tf.unstack(tf.gather(totals, places, axis=1), 2)
        lengths = tf.concat([pieces[1:], pieces[-1:]], axis=0) - pieces
        return Parts(
            ids, places + tf.cast(whole, tf.int32), lengths, whole, count(whole) - 1, spans
        )

    def _cut_once(self, ids: tf.Tensor, totals: tf.Tensor, begins: tf.Tensor) -> tf.Tensor:
        """Add the best cut to every overfull part."""
        places, owners = find(begins), count(begins) - 1
        at = tf.gather(totals, places, axis=1)
        pieces, spans = tf.unstack(totals - tf.gather(at, owners, axis=1), 2)
        ahead = tf.gather(at, tf.minimum(owners + 1, tf.size(places) - 1), axis=1) - totals
        pieces_left, spans_left = tf.unstack(ahead, 2)
        overfull = (pieces + pieces_left > self._longest) | (
            spans + spans_left > placeholders.SLOTS
        )
        allowed = (
            overfull & (pieces > 0) & (pieces <= self._longest) & (spans <= placeholders.SLOTS)
        )

        word = tf.gather(self._starts_word, ids)
        clause = tf.cast(previous(tf.gather(self._ends_clause, ids), 0) + word > 1, tf.int32)
        # Cuts that leave a scrap on either side are worth no more than one between words.
        balance = tf.minimum(tf.minimum(pieces, pieces_left), self._longest)
        quality = 1 + word + 2 * clause * tf.cast(balance > self._longest // 6, tf.int32)
        merit = tf.where(allowed, (quality * 512 + balance) * 512 + pieces, 0)
        best = tf.gather(tf.math.unsorted_segment_max(merit, owners, tf.size(places)), owners)
        return tf.ensure_shape(begins | (allowed & tf.equal(merit, best)), begins.shape)
