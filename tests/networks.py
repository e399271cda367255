"""Small networks with random weights."""

import numpy as np
import tensorflow as tf

from gnmt_tf.config import Settings
from gnmt_tf.models.gnmt import GNMT


def randomize(layer, scale=0.5, seed=0):
    """Weights large enough to reach the clips, biases included."""
    random = np.random.default_rng(seed)
    for weight in layer.trainable_weights:
        weight.assign(random.normal(0, scale, weight.shape).astype(np.float32))
    return layer


def network(preset, vocabulary_size, **changes):
    narrow = {"units": 8, "bidirectional_units": 4}
    settings = Settings.from_preset(preset).override(narrow | changes)
    return randomize(GNMT(settings.model, vocabulary_size))


def padded(rows):
    return tf.ragged.constant(rows, tf.int32).to_tensor()
