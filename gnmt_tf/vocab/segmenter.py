"""Clean text to ids by any of the four segmenters, on top of greedy longest match."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gnmt_tf.ops.arrays import Slices, find, following, previous, splice
from gnmt_tf.vocab import words
from gnmt_tf.vocab.vocabulary import FIRST_BYTE, FIRST_LEARNED, Vocabulary

Match = Callable[[tf.Tensor], tf.Tensor]
"""Bytes to the ids of the longest keys in a vocabulary: a `WordpieceTokenizer`, or its twin."""

_MARKS = [ord(words.BEGIN), ord(words.END)]


class Segments(NamedTuple):
    """A text's pieces."""

    ids: tf.Tensor
    sizes: tf.Tensor
    """How many of the text's bytes each stands for."""


class Segmenter:
    """Wordpieces and characters are one match. Words take a second, once their ends are marked."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        keys, self._marked = vocabulary.keys, vocabulary.segmenter in ("word", "mixed")
        self._sizes = np.array([len(key.translate(None, bytes(_MARKS))) for key in keys], np.int32)
        self._letters = np.array(
            [bool(words.LETTER.fullmatch(k.decode("utf-8", "ignore"))) for k in keys]
        )
        self._letters[FIRST_BYTE + 0x80 : FIRST_LEARNED] = True  # parts of rare characters
        # What is left of an unknown word, besides the id that stands for it, is dropped.
        self._kept = ~self._letters if vocabulary.unknown else np.ones(len(keys), bool)
        self._kept[np.add(_MARKS, FIRST_BYTE)] = False
        self._kept[vocabulary.unknown] = True

    def __call__(self, text: tf.Tensor, match: Match) -> Segments:
        """`text`, int32 [length], starts and ends with a `SENTENCE_MARK`."""
        ids = match(text)
        sizes = tf.gather(self._sizes, ids)
        if not self._marked:
            return Segments(ids, sizes)
        letters, size = tf.gather(self._letters, ids), tf.size(text)
        begins, ends = (
            tf.cast(letters & ~x(letters, False), tf.int32) for x in (previous, following)
        )
        mark = tf.zeros_like(ids) + size
        starts = tf.stack([mark, tf.cumsum(sizes, exclusive=True), mark + 1], axis=1)
        marked = Slices(starts, tf.stack([begins, sizes, ends], axis=1))
        ids = match(splice(tf.concat([text, _MARKS], axis=0), marked))
        kept = find(tf.gather(self._kept, ids))
        starts = tf.gather(tf.cumsum(tf.gather(self._sizes, ids), exclusive=True), kept)
        return Segments(tf.gather(ids, kept), following(starts, size) - starts)
