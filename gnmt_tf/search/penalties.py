"""The terms of a hypothesis's score (eq. 14), and the limit on its length."""

import tensorflow as tf

from gnmt_tf.config import SearchSettings

# Keeps the score finite when a source position gets no attention at all.
_LEAST_COVERAGE = 1e-6


def length_penalty(length: tf.Tensor, alpha: tf.Tensor | float) -> tf.Tensor:
    """lp(Y), the divisor of the log-probability. The length counts the end mark."""
    return ((5 + tf.cast(length, tf.float32)) / 6) ** alpha


def length_limit(source_length: tf.Tensor | int, settings: SearchSettings) -> tf.Tensor:
    """The most pieces that a translation may have."""
    scaled = tf.cast(tf.cast(source_length, tf.float32) * settings.length_ratio, tf.int32)
    return tf.maximum(scaled + settings.length_slack, 1)


def coverage_penalty(coverage: tf.Tensor, beta: tf.Tensor | float) -> tf.Tensor:
    """cp(X; Y), from the attention that each source position has had, [..., source]."""
    return beta * tf.reduce_sum(tf.math.log(tf.clip_by_value(coverage, _LEAST_COVERAGE, 1)), -1)


def no_coverage(padding: tf.Tensor) -> tf.Tensor:
    """Coverage before the first step. Padding starts fully covered, so it costs nothing."""
    return tf.cast(padding, tf.float32)
