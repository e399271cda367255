"""Forced scoring: what the search would have given a translation, had it found it."""

from typing import Any, NamedTuple

import tensorflow as tf

from gnmt_tf.config import SearchSettings
from gnmt_tf.layers.rows import Rows
from gnmt_tf.search.decoder import Decoder
from gnmt_tf.search.penalties import coverage_penalty, length_penalty, no_coverage
from gnmt_tf.shapes import shape_of
from gnmt_tf.text.vocabulary import BOS, PAD


class Scored(NamedTuple):
    """For each pair."""

    log_probs: tf.Tensor
    """log P(Y|X), over the whole vocabulary."""
    scores: tf.Tensor
    """s(Y, X) of eq. 14."""


def score(model: Decoder, settings: SearchSettings, source: tf.Tensor, target: tf.Tensor) -> Scored:
    """Score padded ids, [batch, time] each. A whole sentence ends with `EOS`."""
    memory, state = model.encode(source)
    rows = Rows.every(shape_of(source)[0], 1)
    previous = tf.pad(target, [[0, 0], [1, 0]], constant_values=BOS)
    real = tf.cast(tf.not_equal(target, PAD), tf.float32)

    def step(t: tf.Tensor, state: Any, total: tf.Tensor, coverage: tf.Tensor) -> tuple[Any, ...]:
        logits, state, attention = model.step(previous[:, t], state, memory, rows)
        log_probs = tf.gather(tf.nn.log_softmax(logits), target[:, t], batch_dims=1)
        covered = tf.expand_dims(real[:, t], 1) * tf.squeeze(attention, 1)
        return t + 1, state, total + real[:, t] * log_probs, coverage + covered

    start = (0, state, tf.zeros_like(real[:, 0]), no_coverage(tf.equal(source, PAD)))
    *_, log_probs, coverage = tf.while_loop(lambda t, *_: t < tf.shape(target)[1], step, start)
    normalised = log_probs / length_penalty(tf.reduce_sum(real, axis=1), settings.alpha)
    return Scored(log_probs, normalised + coverage_penalty(coverage, settings.beta))
