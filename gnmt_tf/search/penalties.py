"""The terms of a hypothesis's score (eq. 14)."""

import tensorflow as tf

# Keeps the score finite when a source position gets no attention at all.
_LEAST_COVERAGE = 1e-6


def length_penalty(length: tf.Tensor, alpha: tf.Tensor | float) -> tf.Tensor:
    """lp(Y), the divisor of the log-probability. The length counts the end mark."""
    return ((5 + tf.cast(length, tf.float32)) / 6) ** alpha


def coverage_penalty(coverage: tf.Tensor, beta: tf.Tensor | float) -> tf.Tensor:
    """cp(X; Y), from the attention that each source position has had, [..., source]."""
    return beta * tf.reduce_sum(tf.math.log(tf.clip_by_value(coverage, _LEAST_COVERAGE, 1)), -1)


def no_coverage(padding: tf.Tensor) -> tf.Tensor:
    """Coverage before the first step. Padding starts fully covered, so it costs nothing."""
    return tf.cast(padding, tf.float32)
