"""A short cut past the rules for a sentence that they would leave as it is.

Most input is one ordinary sentence, and the rules would be a fifth of its time in LiteRT.
"""

import string

import numpy as np
import tensorflow as tf

from gnmt_tf.ops.arrays import Slices
from gnmt_tf.text.characters import ROW_END, Characters, Trait
from gnmt_tf.text.preprocessor import Preprocessed, Preprocessor
from gnmt_tf.vocab.placeholders import SENTENCE_MARK

_SYMBOLS = ROW_END + 1


class PlainPreprocessor:
    """Gives the same `Preprocessed` as `reader`, for a lexer without a glossary.

    Plain text is one row: known ASCII words, single spaces, commas, apostrophes and hyphens, with a
    capital first, a small letter somewhere, and a stop only at the end.
    """

    def __init__(self, reader: Preprocessor, characters: Characters) -> None:
        self._reader = reader

        def known(chars: str) -> list[int]:
            return [ord(char) for char in chars if Trait.KNOWN in characters.traits(char)]

        letters, stops, end = known(string.ascii_letters), known(".?!"), [ROW_END]
        # 0: these bytes may not be neighbours. 2: they may, and the second is a small letter.
        pairs = np.zeros((_SYMBOLS, _SYMBOLS), np.uint8)
        for before, after in [
            (end, known(string.ascii_uppercase)),
            (letters, letters + known(" ,'-") + stops + end),
            (known(" '-"), letters),
            (known(","), known(" ")),
            (stops, end),
        ]:
            pairs[np.ix_(before, after)] = 1
        pairs[:, known(string.ascii_lowercase)] *= 2
        self._pairs = pairs.ravel()

    def __call__(self, text: tf.Tensor) -> Preprocessed:
        body = text[:-1]
        before = tf.concat([[ROW_END], body], axis=0)
        verdicts = tf.cast(tf.gather(self._pairs, before * _SYMBOLS + text), tf.int32)
        plain = tf.equal(tf.reduce_min(verdicts) * tf.reduce_max(verdicts), 2)
        one_row = tf.reduce_max(tf.concat([[0], body], axis=0)) < ROW_END
        return tf.cond(plain & one_row, lambda: _as_it_is(body), lambda: self._reader(text))


def _as_it_is(sentence: tf.Tensor) -> Preprocessed:
    # The converter loses an output's rank unless both branches leave its length unknown, so these
    # constants are cut at lengths that seem to depend on the text.
    fields = [[ROW_END], [0, 0], [0, 1], [0, 0], [0, 0], [0], [1], [0], [0]]
    lengths = sentence[0] // ROW_END + tf.constant([len(field) for field in fields])
    verbatim, gaps, gap_lengths, all_caps, rows, spans, span_lengths, continues, invalid = tf.split(
        [number for field in fields for number in field], lengths, num=len(fields)
    )
    return Preprocessed(
        clean=tf.concat([[SENTENCE_MARK, ord(" ")], sentence, [SENTENCE_MARK]], axis=0),
        verbatim=verbatim,
        gaps=Slices(gaps, gap_lengths),
        all_caps=all_caps > 0,
        rows=rows,
        spans=Slices(spans, span_lengths),
        continues=continues > 0,
        invalid=invalid > 0,
    )
