"""How far a translation can be trusted, from 0 to 1."""

import tensorflow as tf

_UNFAMILIAR, _FAMILIAR = 0.2, 0.9
"""Between these shares of known words, confidence rises from nothing to the network's own."""


def confidence(log_probability: tf.Tensor, pieces: tf.Tensor, familiarity: tf.Tensor) -> tf.Tensor:
    """The geometric mean of the pieces' probabilities, less for a source of unknown words.

    A network copies gibberish and other languages without a doubt, so its own is not enough.
    """
    known = tf.clip_by_value((familiarity - _UNFAMILIAR) / (_FAMILIAR - _UNFAMILIAR), 0, 1)
    return tf.exp(log_probability / tf.maximum(pieces, 1)) * known
