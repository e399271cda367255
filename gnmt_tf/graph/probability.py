"""The `translation_probability` signature, which gives each exported file's perplexity."""

import math
from typing import Any

import tensorflow as tf

from gnmt_tf.config import SearchSettings
from gnmt_tf.formats.limits import MAX_IDS
from gnmt_tf.search.decoder import Decoder
from gnmt_tf.search.scoring import score
from gnmt_tf.vocab.vocabulary import EOS, PAD


def probability_of(model: Decoder, settings: SearchSettings, *, xla: bool = False) -> Any:
    """A function from padded pairs of ids to log P(Y|X)."""

    def scored(source: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"log_probability": score(model, settings, source, target).log_probs}

    return tf.function(scored, _specs(None), autograph=False, jit_compile=xla or None)


def served_probability_of(model: Any, settings: SearchSettings) -> Any:
    """`probability_of` for a server that batches: at one width, with NaN for unknown ids."""

    def scored(source: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
        both = tf.stack([source, target], axis=1)
        sizes = [[model.source_size], [model.vocabulary_size]]
        known = tf.reduce_all((both >= PAD) & (both < sizes), axis=[1, 2])
        # A spare pair keeps the network's input from being empty.
        spare = tf.pad([[[EOS], [EOS]]], [[0, 0], [0, 0], [0, MAX_IDS - 1]])
        both = tf.concat([tf.where(known[:, None, None], both, spare), spare], axis=0)
        ends = tf.reduce_max(tf.where(both > PAD, tf.range(MAX_IDS) + 1, 0), axis=[0, 2])
        log_probs = score(
            model, settings, *(both[:, side, : ends[side]] for side in (0, 1))
        ).log_probs
        return {"log_probability": tf.where(known, log_probs[:-1], math.nan)}

    return tf.function(scored, _specs(MAX_IDS), autograph=False)


def _specs(width: int | None) -> list[tf.TensorSpec]:
    return [tf.TensorSpec([None, width], tf.int32, name) for name in ("source", "target")]
