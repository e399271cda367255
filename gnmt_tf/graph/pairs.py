"""Forced decoding of text: from sources and given translations, as bytes, to their scores."""

from collections.abc import Callable

import tensorflow as tf

from gnmt_tf.formats.limits import MAX_IDS, Status
from gnmt_tf.graph.batch import ended_rows
from gnmt_tf.models.network import lengths_of
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.ops.arrays import Slices, find
from gnmt_tf.search.scoring import score
from gnmt_tf.text.pairs import PairPreprocessor, rows_of
from gnmt_tf.text.parts import padded
from gnmt_tf.text.preprocessor import Preprocessed
from gnmt_tf.vocab.placeholders import SENTENCE_MARK
from gnmt_tf.vocab.segmenter import Match, Segmenter
from gnmt_tf.vocab.vocabulary import EOS, FIRST_BYTE, PAD, Vocabulary


class PairScorer:
    """Both sides go through the text rules, each as one sentence of which nothing is set aside."""

    def __init__(self, model: TrainedModel, tokenizer: Callable[[Vocabulary], Match]) -> None:
        self._model, assets = model, model.assets
        self._read = PairPreprocessor(assets.profile, assets.vocabulary, model.languages)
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
        clean = reading.clean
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
    pieces, rows = tf.cast(~marks, tf.int32), rows_of(reading, marks)
    lengths = tf.math.unsorted_segment_sum(pieces, rows, tf.size(reading.invalid))
    ids = tf.concat([tf.gather(ids, find(~marks)), [PAD]], axis=0)
    return ids, Slices(tf.cumsum(lengths, exclusive=True), lengths)
