"""Greedy longest-match wordpieces, by tensorflow-text."""

from collections.abc import Sequence

import tensorflow as tf
import tensorflow_text

from gnmt_tf.formats.limits import MAX_ROW_BYTES
from gnmt_tf.ops.arrays import count, find, positions
from gnmt_tf.vocab.placeholders import SENTENCE_MARK
from gnmt_tf.vocab.segmenter import Segmenter
from gnmt_tf.vocab.vocabulary import EOS, FIRST_BYTE, PAD, Vocabulary

# The tokeniser works on characters and treats some specially. It is given one letter for each
# byte instead, from this code point up, which makes it lossless.
_BYTE_LETTERS = 0x100


class WordpieceTokenizer:
    """Cuts bytes into the vocabulary's pieces."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        spelled = [
            "".join(chr(_BYTE_LETTERS + byte) for byte in piece)
            for piece in vocabulary.keys[FIRST_BYTE:]
        ]
        self._segment = Segmenter(vocabulary)
        marks = [f"<{index}>" for index in range(FIRST_BYTE)]
        self._tokenizer = tensorflow_text.FastWordpieceTokenizer(
            marks + spelled,
            suffix_indicator="",
            unknown_token=marks[0],
            no_pretokenization=True,
            max_bytes_per_word=16 * MAX_ROW_BYTES,
            token_out_type=tf.int32,
        )

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        """Bytes, int32 [length], to ids."""
        # No piece holds a space except in front, so cutting there changes nothing, and it keeps
        # each part far below the length at which the tokeniser gives up.
        starts = find(tf.equal(text, ord(" ")) | tf.equal(positions(text), 0))
        words = tf.RaggedTensor.from_row_starts(text + _BYTE_LETTERS, starts, validate=False)
        return self._tokenizer.tokenize(tf.strings.unicode_encode(words, "UTF-8")).values

    def encode(self, sentences: Sequence[str]) -> tf.RaggedTensor:
        """The ids of clean sentences that start with their spaces, without the end mark."""
        marked = "".join(f"{SENTENCE_MARK:c}{text}" for text in sentences) + chr(SENTENCE_MARK)
        ids, _ = self._segment(to_bytes(tf.constant([marked])).values, self)
        marks = tf.equal(ids, FIRST_BYTE + SENTENCE_MARK)
        ids, rows = (tf.boolean_mask(x, ~marks) for x in (ids, count(marks) - 1))
        return tf.RaggedTensor.from_value_rowids(ids, rows, len(sentences), validate=False)

    def pad(self, sentences: Sequence[str]) -> tf.Tensor:
        """Clean sentences as a model takes them: [sentences, time], each ending with `EOS`."""
        ends = tf.fill([len(sentences), 1], EOS)
        return tf.concat([self.encode([f" {text}" for text in sentences]), ends], axis=1).to_tensor(
            PAD
        )


def to_bytes(strings: tf.Tensor) -> tf.RaggedTensor:
    """Strings [rows] to their bytes, int32 [rows, None]."""
    flat = tf.io.decode_raw(tf.strings.reduce_join(strings), tf.uint8)
    lengths = tf.cast(tf.strings.length(strings), tf.int64)
    return tf.RaggedTensor.from_row_lengths(tf.cast(flat, tf.int32), lengths, validate=False)
