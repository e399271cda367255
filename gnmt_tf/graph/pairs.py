"""Forced decoding of text: from sources and given translations, as bytes, to their scores."""

import dataclasses
import string
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from gnmt_tf.formats.limits import MAX_IDS, Status
from gnmt_tf.graph.batch import ended_rows
from gnmt_tf.models.network import lengths_of
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.ops.arrays import Slices, count, find, positions, previous, repeat, splice
from gnmt_tf.search.scoring import score
from gnmt_tf.text.lexer import Lexer
from gnmt_tf.text.parts import is_placeholder, padded
from gnmt_tf.text.preprocessor import Preprocessed, Preprocessor
from gnmt_tf.vocab.placeholders import SENTENCE_MARK, SLOTS
from gnmt_tf.vocab.segmenter import Match, Segmenter
from gnmt_tf.vocab.vocabulary import EOS, FIRST_BYTE, FIRST_LEARNED, PAD, Vocabulary

# Random factors for a byte's value and for its place. A span's fingerprint sums their products.
_BY_VALUE, _BY_PLACE = np.random.default_rng(0).integers(1, 1 << 22, (2, 512), np.int32)


class PairScorer:
    """Both sides go through the text rules, each as one sentence of which nothing is set aside."""

    def __init__(self, model: TrainedModel, tokenizer: Callable[[Vocabulary], Match]) -> None:
        self._model, assets = model, model.assets
        learned = "".join(assets.vocabulary.texts[FIRST_LEARNED:])
        alphabet = {*assets.profile.alphabet, *learned, *string.ascii_letters, *string.punctuation}
        lexer = Lexer(dataclasses.replace(assets.profile, alphabet="".join(sorted(alphabet))), {})
        self._read = Preprocessor(lexer, whole_rows=True)
        vocabularies = filter(None, [assets.source_vocabulary, assets.vocabulary])
        self._segmenters = [(Segmenter(x), tokenizer(x)) for x in vocabularies]

    def __call__(self, text: tf.Tensor, lengths: tf.Tensor) -> dict[str, tf.Tensor]:
        """The `score` signature's outputs. Row 2i is a source, and row 2i + 1 its translation."""
        source, target, status = self.read(text, lengths)
        scored = score(self._model.network, self._model.settings.search, source, target)
        figures = {
            "log_probability": scored.log_probs,
            "score": scored.scores,
            "pieces": lengths_of(target),
        }
        outputs = {name: tf.where(status > 0, tf.zeros_like(x), x) for name, x in figures.items()}
        return {name: x[:-1] for name, x in (outputs | {"status": status}).items()}

    def read(self, text: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The padded ids of both sides, and each pair's status. A pair that has one is empty."""
        # A spare pair keeps the network's input from being empty. `ended_rows` adds its target.
        text, too_long = ended_rows(text, tf.concat([lengths, [0]], axis=0))
        reading = self._read(text)
        clean = _with_shared_spans(reading)
        read = [_by_row(segment(clean, match).ids, reading) for segment, match in self._segmenters]
        pairs = tf.range(tf.size(lengths) // 2 + 1)
        sides = [
            (ids, rows.take(2 * pairs + n)) for n, (ids, rows) in enumerate([read[0], read[-1]])
        ]

        def either(faulty: tf.Tensor) -> tf.Tensor:
            return tf.gather(faulty, 2 * pairs) | tf.gather(faulty, 2 * pairs + 1)

        too_long = either(tf.concat([too_long, [False]], axis=0))
        too_long |= tf.maximum(*(rows.lengths for _, rows in sides)) >= MAX_IDS
        status = tf.where(too_long, int(Status.TOO_LONG), int(Status.OK))
        status = tf.where(either(reading.invalid), int(Status.INVALID_UTF8), status)

        source, target = (
            padded(ids, Slices(rows.starts, tf.where(status > 0, 0, rows.lengths)), EOS)
            for ids, rows in sides
        )
        return source, target, status


def _by_row(ids: tf.Tensor, reading: Preprocessed) -> tuple[tf.Tensor, Slices]:
    """The ids without sentence marks, then a spare one; and where each row's lie."""
    marks = tf.equal(ids, FIRST_BYTE + SENTENCE_MARK)
    pieces, rows = tf.cast(~marks, tf.int32), _rows(reading, marks)
    lengths = tf.math.unsorted_segment_sum(pieces, rows, tf.size(reading.invalid))
    ids = tf.concat([tf.gather(ids, find(~marks)), [PAD]], axis=0)
    return ids, Slices(tf.cumsum(lengths, exclusive=True), lengths)


def _rows(reading: Preprocessed, marks: tf.Tensor) -> tf.Tensor:
    """The row of each element of the sentences, given which are `SENTENCE_MARK`s."""
    return tf.gather(reading.rows, count(marks) - 1)


def _fingerprints(pool: tf.Tensor, slices: Slices) -> tf.Tensor:
    """An int64 for each slice. TFLite has no strings to compare."""
    values, ends = splice(pool, slices), tf.cumsum(slices.lengths)
    places = positions(values) - repeat(ends - slices.lengths, slices.lengths)
    factors = tf.gather(_BY_VALUE, values), tf.gather(_BY_PLACE, places % len(_BY_PLACE))
    terms = tf.multiply(*(tf.cast(tf.pad(x, [[1, 0]]), tf.int64) for x in factors))
    sums = tf.cumsum(terms)
    return tf.gather(sums, ends) - tf.gather(sums, ends - slices.lengths)


def _with_shared_spans(reading: Preprocessed) -> tf.Tensor:
    """The clean text as in training: only a span that both sides have gets a placeholder."""
    clean, spans = reading.clean, reading.spans
    # The last sentence mark stands for the spare span, so that no array here is empty.
    places = tf.concat([find(is_placeholder(clean + FIRST_BYTE)), [tf.size(clean) - 1]], axis=0)
    rows = tf.gather(_rows(reading, tf.equal(clean, SENTENCE_MARK)), places)
    names = _fingerprints(reading.verbatim, spans) + tf.cast(rows // 2, tf.int64)
    distinct, kinds = tf.unique(names)
    first, last = (
        extreme(rows, kinds, tf.size(distinct))
        for extreme in (tf.math.unsorted_segment_min, tf.math.unsorted_segment_max)
    )
    numbers, opens_pair = count(first < last, exclusive=True), first // 2 > previous(first // 2, -1)
    slots = numbers - tf.gather(numbers, tf.gather(find(opens_pair), count(opens_pair) - 1))
    held, slots = (tf.gather(x, kinds) for x in ((first < last) & (slots < SLOTS), slots))

    def added(to: tf.Tensor, at_spans: tf.Tensor) -> tf.Tensor:
        real = tf.concat([at_spans[:-1], [0]], axis=0)
        return to + tf.scatter_nd(places[:, None], real, tf.shape(clean))

    # Control bytes inside a span must not pass for placeholders.
    pool = tf.concat([added(clean, slots), tf.maximum(reading.verbatim, ord(" "))], axis=0)
    starts = added(positions(clean), tf.where(held, 0, spans.starts + tf.size(clean) - places))
    lengths = added(tf.ones_like(clean), tf.where(held, 0, spans.lengths - 1))
    return splice(pool, Slices(starts, lengths))
