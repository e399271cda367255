"""For the `word` segmenter: an unknown word points at the source word that it attended to most."""

import numpy as np
import tensorflow as tf

from gnmt_tf.text.assets import TextAssets
from gnmt_tf.vocab.vocabulary import POINTER


class UnknownPointer:
    """Knows which target ids are unknown words, and which source ids may be copied."""

    def __init__(self, assets: TextAssets) -> None:
        self._unknown = np.zeros(len(assets.vocabulary), np.int32)
        self._unknown[assets.vocabulary.unknown] = POINTER
        self._words = assets.source.lettered.astype(np.float32)

    def __call__(self, ids: tf.Tensor, attention: tf.Tensor, source: tf.Tensor) -> tf.Tensor:
        """`ids` [batch, n], with a pointer added to each unknown word."""
        shares = attention * tf.expand_dims(tf.gather(self._words, source), 1)
        place = tf.argmax(tf.pad(shares, [[0, 0], [0, 0], [1, 0]]), axis=2, output_type=tf.int32)
        return ids + place * tf.gather(self._unknown, ids)
