"""Word alignment: each word of a translation is linked to the source word with most attention.

A word is a run of letters, a protected span, or any other single piece. On its way through the
writer, each byte carries its source word's number as a multiple of `LABEL`.
"""

from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from gnmt_tf.ops.arrays import count, find, following, previous, repeat
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.text.characters import ROW_END
from gnmt_tf.text.parts import is_placeholder
from gnmt_tf.text.postprocessor import LABEL
from gnmt_tf.text.preprocessor import Preprocessed
from gnmt_tf.vocab.scripts import SPACED_LETTER
from gnmt_tf.vocab.segmenter import Segments
from gnmt_tf.vocab.vocabulary import FIRST_BYTE, Vocabulary

# The replacement character stands for a piece that is part of a character.
_JOINING = regex.compile(rf"(?V1)[{SPACED_LETTER}\d'\-\ufffd]")


class Words(NamedTuple):
    """The words of all the sources, numbered from 1."""

    numbers: tf.Tensor
    """For each piece: its word."""
    firsts: tf.Tensor
    """For each word: its first byte in the raw text."""
    lasts: tf.Tensor

    def links(self, source: tf.Tensor, labelled: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The translations without their labels, and a link for each word of them, [links, 5].

        A link is a row, then where the two words start and end in it, in bytes: the source's first.
        """
        text = labelled % LABEL
        labels = tf.where(text > ord(" "), labelled // LABEL, 0)
        # A spare link at the end keeps the arrays from being empty.
        labels = tf.concat([labels[:-1], [1]], axis=0)
        firsts, lasts = (
            find((labels > 0) & tf.not_equal(labels, neighbour(labels, 0)))
            for neighbour in (previous, following)
        )
        words = tf.gather(labels, firsts)
        rows = tf.gather(count(tf.equal(text, ROW_END), exclusive=True), firsts)
        columns = [
            rows,
            *_within_rows(source, tf.gather(self.firsts, words), tf.gather(self.lasts, words)),
            *_within_rows(text, firsts, lasts),
        ]
        return text, tf.stack(columns, axis=1)[:-1]


def _within_rows(text: tf.Tensor, firsts: tf.Tensor, lasts: tf.Tensor) -> list[tf.Tensor]:
    ends = tf.equal(text, ROW_END)
    rows = tf.gather(count(ends, exclusive=True), lasts)
    starts = tf.gather(previous(find(ends) + 1, 0), rows)
    return [firsts - starts, lasts + 1 - starts]


def _alike(rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.equal(tf.expand_dims(rows, 2), tf.expand_dims(columns, 1)), tf.float32)


class _Spelling:
    """Which pieces of a vocabulary make up words."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._joins_left = np.array([bool(_JOINING.match(text)) for text in vocabulary.texts])
        self._joins_right = np.array([bool(_JOINING.match(text[-1:])) for text in vocabulary.texts])
        self._lettered = vocabulary.lettered.astype(np.float32)

    def numbers(self, ids: tf.Tensor) -> tf.Tensor:
        """The word of each piece, counted from 1 in each row."""
        before = tf.pad(ids, [[0, 0], [1, 0]])[:, :-1]
        return count(~(tf.gather(self._joins_right, before) & tf.gather(self._joins_left, ids)))

    def lettered(self, ids: tf.Tensor, same_word: tf.Tensor) -> tf.Tensor:
        """1 for each piece of a word that has a letter."""
        return tf.reduce_max(same_word * tf.gather(self._lettered, ids)[:, None], axis=2)


class Aligner:
    """Finds words, and chooses among them."""

    def __init__(self, assets: TextAssets) -> None:
        self._source, self._target = _Spelling(assets.source), _Spelling(assets.vocabulary)

    def words(self, reading: Preprocessed, segments: Segments) -> Words:
        """Find the words of a reading that has its `origins`."""
        assert reading.origins
        numbers = self._source.numbers(segments.ids[None])[0]
        owners, size = repeat(numbers, segments.sizes), tf.size(numbers) + 1
        starts, lengths = reading.origins
        # The space in front of a word is no part of it.
        owners = tf.where(tf.equal(reading.clean, ord(" ")), 0, owners)
        firsts = tf.math.unsorted_segment_min(starts, owners, size)
        lasts = tf.math.unsorted_segment_max(starts + lengths - 1, owners, size)
        return Words(numbers, firsts, lasts)

    def labels(
        self, source: tf.Tensor, words: tf.Tensor, target: tf.Tensor, attention: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """`Drafts.labels`, from each source piece's word (0 for none) and the attention.

        A translation that has no attention gets labels of 0.
        """
        same_source, same_target = (_alike(x, x) for x in (words, self._target.numbers(target)))
        shares = tf.matmul(same_target, tf.matmul(attention, same_source))
        # Attention rests on punctuation when it has nowhere to go, so like is matched with like.
        shares *= _alike(
            self._target.lettered(target, same_target), self._source.lettered(source, same_source)
        )
        visible = (words > 0) & tf.not_equal(source, FIRST_BYTE + ord(" "))
        shares = tf.where((visible & ~is_placeholder(source))[:, None], shares, 0.0)
        chosen = tf.gather(words, tf.argmax(shares, axis=2, output_type=tf.int32), batch_dims=1)
        wanted = tf.reduce_max(attention, axis=[1, 2])[:, None] > 0
        return (
            tf.where(tf.reduce_max(shares, axis=2) > 0, chosen * LABEL, 0),
            tf.where(wanted, words * LABEL, 0),
        )
