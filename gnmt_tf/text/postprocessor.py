"""The network's ids back to bytes, with every protected span in place exactly once."""

from typing import Any, NamedTuple

import numpy as np
import regex
import tensorflow as tf

from gnmt_tf.ops.arrays import Slices, count, pool_of, repeat, splice
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.text.parts import is_placeholder
from gnmt_tf.text.preprocessor import Preprocessed
from gnmt_tf.vocab import placeholders
from gnmt_tf.vocab.placeholders import SLOTS, Kind
from gnmt_tf.vocab.vocabulary import FIRST_BYTE, Vocabulary

_FIRST_ID = FIRST_BYTE + placeholders.FIRST
_CLOSING = regex.compile(r"[\s\p{Sentence_Terminal}\p{Pf}\"]*")


class Drafts(NamedTuple):
    """Translations of parts, one for each row of these tensors."""

    ids: tf.Tensor
    """[drafts, time]"""
    source: tf.Tensor
    """[drafts, source]: what the network read."""
    first_spans: tf.Tensor
    all_caps: tf.Tensor
    spaced: tf.Tensor
    """The space in front of its first word is wanted."""
    labels: tuple[tf.Tensor, tf.Tensor] | None = None
    """Shaped as `ids` and `source`. Each byte written has its piece's or its span's added to it."""
    copies: Slices | None = None
    """Shaped as `ids`: the source word to write in their place, if its length is not 0."""


class Postprocessor:
    """Detokenises drafts: gives their bytes, one after another, and the length of each."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        texts = [piece.decode(errors="ignore") for piece in vocabulary.pieces]
        texts = [text if text >= " " else "" for text in texts]
        self._size = len(texts)
        self._pool, self._pieces = pool_of(t.encode() for t in [*texts, *map(str.upper, texts)])
        self._starts_word = np.array([text[:1] == " " for text in texts], np.int32)
        self._closing = np.array([bool(_CLOSING.fullmatch(text)) for text in texts])
        self._space = int(self._pieces.starts[FIRST_BYTE + ord(" ")])

    def __call__(self, drafts: Drafts, reading: Preprocessed) -> tuple[tf.Tensor, tf.Tensor]:
        ids = drafts.ids
        starts, lengths = self._pieces.take(ids + tf.where(drafts.all_caps, self._size, 0)[:, None])
        if drafts.copies:
            copied, bare = drafts.copies.lengths > 0, 1 - tf.gather(self._starts_word, ids)
            starts = tf.where(copied, len(self._pool) + drafts.copies.starts + bare, starts)
            lengths = tf.where(copied, drafts.copies.lengths - bare, lengths)
        front = tf.equal(tf.range(tf.shape(ids)[1]), 0)[None] & ~drafts.spaced[:, None]
        trimmed = tf.where(front, tf.gather(self._starts_word, ids), 0)
        pieces = Slices(starts + trimmed, lengths - trimmed)

        def written(pool: tf.Tensor, slices: Slices, labels: Any) -> tuple[tf.Tensor, tf.Tensor]:
            text = splice(pool, slices)
            if labels is not None:
                text += repeat(labels, slices.lengths)
            return text, tf.reduce_sum(slices.lengths, axis=1)

        def whole_pool() -> tf.Tensor:
            return tf.concat([self._pool, reading.verbatim], axis=0)

        def with_spans() -> tuple[tf.Tensor, tf.Tensor]:
            return written(whole_pool(), *self._restore(drafts, reading, pieces))

        def without() -> tuple[tf.Tensor, tf.Tensor]:
            pool = whole_pool() if drafts.copies else self._pool
            return written(pool, pieces, drafts.labels and drafts.labels[0])

        return tf.cond(tf.size(reading.continues) > 1, with_spans, without)

    def _restore(self, drafts: Drafts, reading: Preprocessed, pieces: Slices) -> tuple[Slices, Any]:
        """Put the spans among the pieces, with any labels. A placeholder's own spelling is empty.

        A span goes where its placeholder first appears. Marks, and the groups of one number, keep
        their order among themselves. A span that the network dropped goes behind the one before it
        in its number, or else in front of the closing punctuation.
        """
        ids, slots = drafts.ids, tf.range(SLOTS)
        steps = shape_of(ids)[1]
        times = tf.range(steps)
        held = is_placeholder(drafts.source)
        in_slot = tf.equal(tf.where(held, count(held) - 1, -1)[:, None], slots[:, None])

        def by_slot(x: tf.Tensor) -> tf.Tensor:
            return tf.reduce_max(tf.where(in_slot, x[:, None], -1), axis=2)

        wanted = by_slot(drafts.source)
        real = wanted >= 0
        numbers = tf.where(real, drafts.first_spans[:, None] + slots, 0)
        continues = tf.gather(reading.continues, numbers) & (slots > 0) & real
        groups = tf.where(wanted >= _FIRST_ID + Kind.MARK * SLOTS, 0, count(~continues))

        used = tf.equal(ids[:, None], wanted[:, :, None])
        places = tf.reduce_min(tf.where(used, times, steps), axis=2)
        # Within a group, the nth span takes the nth place.
        kin = tf.equal(groups[:, :, None], groups[:, None])
        keys = places * SLOTS + slots
        by_place = _count_true(kin & (keys[:, None] < keys[:, :, None]))
        by_source = _count_true(kin & (slots[None] < slots[:, None]))
        chosen = kin & tf.equal(by_source[:, :, None], by_place[:, None])
        places = tf.reduce_max(tf.where(chosen, places[:, None], 0), axis=2)

        dropped = tf.equal(places, steps)
        content = ~tf.gather(self._closing, ids) | is_placeholder(ids)
        end = tf.reduce_max(tf.where(content, times, 0), axis=1, keepdims=True)
        anchors = tf.reduce_max(tf.where(kin & ~dropped[:, None], places[:, None], -1), axis=2)
        places = tf.where(dropped, tf.where(continues & (anchors >= 0), anchors, end), places)

        # In front of each span goes its separator, if it was dropped or would run into a neighbour.
        starts, lengths = reading.spans.take(numbers)
        starts += len(self._pool)
        offsets = tf.gather(tf.cumsum(pieces.lengths, axis=1), places, batch_dims=1)
        order = places * SLOTS + slots
        numeric = real & (wanted < _FIRST_ID + (Kind.NUMBER + 1) * SLOTS)
        touching = tf.equal(offsets[:, None], offsets[:, :, None]) & (
            order[:, None] < order[:, :, None]
        )
        separated = real & (
            dropped | (numeric & tf.reduce_any(touching & numeric[:, None], axis=2))
        )
        separators = tf.where(continues, starts - 1, self._space)

        ranks = [tf.zeros_like(ids) + times * (2 * SLOTS + 1)]
        ranks += [places * (2 * SLOTS + 1) + 2 * slots + offset for offset in (1, 2)]
        ranked = tf.concat(ranks, axis=1)
        _, sequence = tf.math.top_k(-ranked, steps + 2 * SLOTS)

        def merged(*of_pieces_separators_and_spans: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.concat(of_pieces_separators_and_spans, 1), sequence, batch_dims=1)

        lengths = merged(pieces.lengths, tf.cast(separated, tf.int32), tf.where(real, lengths, 0))
        if labels := drafts.labels:
            labels = merged(labels[0], tf.zeros_like(wanted), by_slot(labels[1]))
        return Slices(merged(pieces.starts, separators, starts), lengths), labels


def _count_true(mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(mask, tf.int32), axis=-1)
