"""Sentences, as ids, cut into parts that the network can take."""

from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from gnmt_tf.ops.arrays import Slices, count, earliest, find, latest, ones, positions, previous
from gnmt_tf.ops.scanner import chain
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
        at = tf.gather(totals, find(marks), axis=1)
        sizes = tf.pad(at, [[0, 0], [0, 1]])[:, 1:] - at
        overfull = tf.reduce_any(sizes > [[self._longest], [placeholders.SLOTS]])
        places = find(tf.cond(overfull, lambda: self._cuts(ids, marks), lambda: marks))
        whole = tf.gather(marks, places)
        pieces, spans = tf.unstack(tf.gather(totals, places, axis=1), 2)
        lengths = tf.concat([pieces[1:], pieces[-1:]], axis=0) - pieces
        return Parts(ids, places + ones(whole), lengths, whole, count(whole) - 1, spans)

    def _cuts(self, ids: tf.Tensor, marks: tf.Tensor) -> tf.Tensor:
        """Where parts begin. Each position names the best end for a part that began there."""
        places, last = positions(ids), tf.size(ids) - 1
        starts = tf.minimum(places + ones(marks), last)
        ends, held = tf.gather(earliest(marks), starts), is_placeholder(ids)
        spans = tf.concat([find(held), tf.fill([placeholders.SLOTS + 1], last)], axis=0)
        room = tf.gather(spans, count(held, exclusive=True) + placeholders.SLOTS)
        room = tf.minimum(room, starts + self._longest)
        # A cut that leaves a scrap on either side is not worth making at a clause.
        scrap = self._longest // 6
        limit = tf.minimum(room, tf.maximum(ends - scrap, starts + 1))

        # The words of a term, and its translation, stay with its placeholder.
        annotated = tf.equal(ids, FIRST_BYTE + placeholders.TERM_END)
        free = ~tf.gather(annotated, earliest(annotated | held | marks))
        word = tf.gather(self._starts_word, ids)
        clause = previous(tf.gather(self._ends_clause, ids), 0) + word > 1
        at_clause, at_word = (tf.gather(latest(x & free), limit) for x in (clause, word > 0))
        cuts = tf.where(at_word > starts, at_word, limit)
        cuts = tf.where(at_clause > starts + scrap, at_clause, cuts)
        return chain(tf.maximum(tf.where(ends <= room, ends, cuts) - places, 1)) > 0
