"""Given sources and translations to the ids that the network would read and write for them."""

import dataclasses
import string
from typing import Any, NamedTuple

import tensorflow as tf

from gnmt_tf.limits import MAX_IDS, Status
from gnmt_tf.pipeline.batch import ended_rows
from gnmt_tf.pipeline.strings import flat_bytes, substrings
from gnmt_tf.text.arrays import Slices, count, find, positions, splice
from gnmt_tf.text.codec import Codec
from gnmt_tf.text.lexer import Lexer
from gnmt_tf.text.parts import is_placeholder
from gnmt_tf.text.placeholders import SENTENCE_MARK, SLOTS
from gnmt_tf.text.reader import Reader, Reading
from gnmt_tf.text.segmenter import Segmenter
from gnmt_tf.text.vocabulary import EOS, FIRST_BYTE, FIRST_LEARNED, PAD, Vocabulary
from gnmt_tf.text.wordpiece import WordpieceTokenizer


class Pairs(NamedTuple):
    """There is a spare pair at the end. One that has a status is empty."""

    source: tf.Tensor
    """[pairs, time]"""
    target: tf.Tensor
    status: tf.Tensor


class PairReader:
    """Both sides go through the text rules, each as one sentence of which nothing is set aside."""

    def __init__(self, codec: Codec) -> None:
        spelled = (
            "".join(codec.vocabulary.texts[FIRST_LEARNED:])
            + string.ascii_letters
            + string.punctuation
        )
        alphabet = "".join(sorted({*codec.profile.alphabet, *spelled}))
        lexer = Lexer(dataclasses.replace(codec.profile, alphabet=alphabet), {})
        self._read = Reader(lexer, whole_rows=True)
        self._codec = codec

    def __call__(self, source: tf.Tensor, target: tf.Tensor) -> Pairs:
        # Row 2i is a source and row 2i + 1 its target. `ended_rows` adds the spare target.
        texts = tf.concat([tf.reshape(tf.stack([source, target], axis=1), [-1]), [""]], axis=0)
        text, too_long = ended_rows(*flat_bytes(texts))
        reading = self._read(text)
        clean, codec = _with_shared_spans(reading), self._codec
        by_target = _by_row(clean, reading, codec.vocabulary, tf.size(texts) + 1)
        by_source = by_target
        if codec.source_vocabulary:
            by_source = _by_row(clean, reading, codec.source_vocabulary, tf.size(texts) + 1)
        sides = by_source[0::2], by_target[1::2]

        def either(faulty: tf.Tensor) -> tf.Tensor:
            return tf.reduce_any(tf.reshape(faulty, [-1, 2]), axis=1)

        too_long = either(tf.concat([too_long, [False]], 0))
        too_long |= tf.maximum(*(side.row_lengths() for side in sides)) >= MAX_IDS
        status = tf.where(too_long, int(Status.TOO_LONG), int(Status.OK))
        status = tf.where(either(reading.invalid), int(Status.INVALID_UTF8), status)

        def padded(ids: tf.RaggedTensor) -> tf.Tensor:
            ids = tf.ragged.boolean_mask(ids, tf.ones_like(ids) * status[:, None] == 0)
            return tf.concat([ids, tf.fill([tf.size(status), 1], EOS)], axis=1).to_tensor(PAD)

        return Pairs(padded(sides[0]), padded(sides[1]), status)


def _by_row(clean: tf.Tensor, reading: Reading, vocabulary: Vocabulary, size: tf.Tensor) -> Any:
    """The ids of each of `size` rows, ragged."""
    ids, _ = Segmenter(vocabulary)(clean, WordpieceTokenizer(vocabulary))
    marks = tf.equal(ids, FIRST_BYTE + SENTENCE_MARK)
    ids, rows = (tf.gather(x, find(~marks)) for x in (ids, _rows(reading, marks)))
    return tf.RaggedTensor.from_value_rowids(ids, rows, size, validate=False)


def _rows(reading: Reading, marks: tf.Tensor) -> tf.Tensor:
    """The row of each element of the sentences, given which are `SENTENCE_MARK`s."""
    return tf.gather(reading.rows, count(marks) - 1)


def _with_shared_spans(reading: Reading) -> tf.Tensor:
    """The clean text as in training: only a span that both sides have gets a placeholder."""
    clean, spans = reading.clean, Slices(*(x[:-1] for x in reading.spans))
    places = find(is_placeholder(clean + FIRST_BYTE))
    rows = tf.gather(_rows(reading, tf.equal(clean, SENTENCE_MARK)), places)
    names = [tf.strings.as_string(rows // 2), substrings(reading.verbatim, spans)]
    distinct, kinds = tf.unique(tf.strings.join(names, " "))
    first, last = (
        extreme(rows, kinds, tf.size(distinct))
        for extreme in (tf.math.unsorted_segment_min, tf.math.unsorted_segment_max)
    )
    numbers = count(first < last, exclusive=True)
    slots = numbers - tf.gather(numbers, tf.searchsorted(first // 2, first // 2))
    held, slots = (tf.gather(x, kinds) for x in ((first < last) & (slots < SLOTS), slots))

    def at_spans(x: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        return tf.tensor_scatter_nd_update(x, places[:, None], values)

    numbered = at_spans(clean, tf.gather(clean, places) + slots)
    # Control bytes inside a span must not pass for placeholders.
    pool = tf.concat([numbered, tf.maximum(reading.verbatim, ord(" "))], axis=0)
    starts = at_spans(positions(clean), tf.where(held, places, spans.starts + tf.size(clean)))
    lengths = at_spans(tf.ones_like(clean), tf.where(held, 1, spans.lengths))
    return splice(pool, Slices(starts, lengths))
