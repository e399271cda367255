"""A batch as string tensors, on tensorflow-text's tokeniser."""

import tensorflow as tf

from gnmt_tf.pipeline.batch import translate_batch
from gnmt_tf.pipeline.graph import Search, TranslationGraph
from gnmt_tf.text.wordpiece import WordpieceTokenizer, to_bytes


def translate_strings(
    graph: TranslationGraph, text: tf.Tensor, search: Search, n_best: int | tf.Tensor = 1
) -> tuple[tf.Tensor, ...]:
    """Translations and scores, [rows, n], and each row's count and status."""
    rows, tokenizer = to_bytes(text), WordpieceTokenizer(graph.vocabulary)
    lengths = tf.cast(rows.row_lengths(), tf.int32)
    pool, slices, *others = translate_batch(graph, rows.values, lengths, tokenizer, search, n_best)
    characters = tf.constant([bytes([byte]) for byte in range(256)] + [b"\n"])
    joined = tf.strings.reduce_join(tf.gather(characters, pool))
    starts, lengths = (tf.reshape(x, [-1]) for x in slices)
    translations = tf.strings.substr(joined, starts, lengths)
    return tf.reshape(translations, tf.shape(slices.starts)), *others
