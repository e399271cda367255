"""A batch as string tensors, on tensorflow-text's tokeniser."""

import tensorflow as tf

from gnmt_tf.formats.limits import MAX_BEAM
from gnmt_tf.graph.batch import translate_batch
from gnmt_tf.graph.translation import Search, TranslationGraph
from gnmt_tf.ops.arrays import Slices
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer, to_bytes


class StringGraph:
    """Strings [rows] to the outputs of `serving_default` or, for a `CustomSearch`, of `search`."""

    def __init__(self, graph: TranslationGraph) -> None:
        self._graph, self._tokenize = graph, WordpieceTokenizer(graph.assets.source)

    def __call__(self, text: tf.Tensor, search: Search) -> dict[str, tf.Tensor]:
        batch = translate_batch(self._graph, *flat_bytes(text), self._tokenize, search)
        texts, scores = _substrings(batch.pool, batch.translations), batch.scores
        best = {"translation": texts[:, 0], "score": scores[:, 0], "status": batch.status}
        best["confidence"] = batch.confidence
        if batch.links is None:
            return best

        def padded(x: tf.Tensor, blank: str | float) -> tf.Tensor:
            room = [[0, 0], [0, MAX_BEAM - tf.shape(x)[1]]]
            return tf.ensure_shape(tf.pad(x, room, constant_values=blank), [None, MAX_BEAM])

        offsets = tf.unstack(tf.strings.as_string(batch.links[:, 1:]), 4, axis=1)
        links = tf.strings.join([tf.strings.join(x, ":") for x in (offsets[:2], offsets[2:])], "-")
        alignment = tf.strings.unsorted_segment_join(links, batch.links[:, 0], tf.size(text), " ")
        return best | {
            "translations": padded(texts, ""),
            "scores": padded(scores, 0.0),
            "count": batch.found,
            "alignment": tf.reshape(alignment, [-1]),
        }


def flat_bytes(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The strings' bytes, one after another, and the length of each."""
    rows = to_bytes(text)
    return rows.values, tf.cast(rows.row_lengths(), tf.int32)


def _substrings(pool: tf.Tensor, slices: Slices) -> tf.Tensor:
    """A string for each slice of some bytes, among which there may be `ROW_END`s."""
    characters = tf.constant([bytes([byte]) for byte in range(256)] + [b"\n"])
    joined = tf.strings.reduce_join(tf.gather(characters, pool))
    strings = tf.strings.substr(joined, *(tf.reshape(x, [-1]) for x in slices))
    return tf.reshape(strings, tf.shape(slices.starts))
