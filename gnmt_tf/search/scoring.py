"""Forced decoding: the score and attention that the search would have given a translation."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from gnmt_tf.config import SearchSettings
from gnmt_tf.layers.rows import Rows
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.search.decoder import Decoder
from gnmt_tf.search.penalties import coverage_penalty, length_penalty, no_coverage
from gnmt_tf.vocab.vocabulary import BOS, PAD


class Scored(NamedTuple):
    """The forced-decoding scores of a batch of pairs, [batch] each."""

    log_probs: tf.Tensor
    """log P(Y|X), over the whole vocabulary."""
    scores: tf.Tensor
    """s(Y, X) of eq. 14."""


def score(model: Decoder, settings: SearchSettings, source: tf.Tensor, target: tf.Tensor) -> Scored:
    """Score padded ids, [batch, time] each. A whole sentence ends with `EOS`."""
    real = tf.cast(tf.not_equal(target, PAD), tf.float32)

    def add(sums: Any, t: tf.Tensor, logits: tf.Tensor, attention: tf.Tensor) -> Any:
        # Not log_softmax, for which LiteRT has no fast kernel.
        logits -= tf.reduce_max(logits, axis=1, keepdims=True)
        total = tf.math.log(tf.reduce_sum(tf.exp(logits), axis=1))
        log_probs = tf.gather(logits, target[:, t], batch_dims=1) - total
        covered = tf.expand_dims(real[:, t], 1) * tf.squeeze(attention, 1)
        return sums[0] + real[:, t] * log_probs, sums[1] + covered

    start = tf.zeros_like(real[:, 0]), no_coverage(tf.equal(source, PAD))
    log_probs, coverage = _force(model, source, target, add, start)
    normalised = log_probs / length_penalty(tf.reduce_sum(real, axis=1), settings.alpha)
    return Scored(log_probs, normalised + coverage_penalty(coverage, settings.beta * model.attends))


def attention_of(model: Decoder, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """Where the model looks as it writes each piece of `target`: [batch, time, source]."""
    times = tf.range(shape_of(target)[1])[None, :, None]

    def add(seen: tf.Tensor, t: tf.Tensor, _: tf.Tensor, attention: tf.Tensor) -> tf.Tensor:
        return seen + attention * tf.cast(tf.equal(times, t), tf.float32)

    return _force(model, source, target, add, tf.zeros([*shape_of(target), shape_of(source)[1]]))


def _force(
    model: Decoder, source: tf.Tensor, target: tf.Tensor, add: Callable[..., Any], start: Any
) -> Any:
    """Step through `target`, folding each step's time, logits and attention into `start`."""
    memory, state = model.encode(source)
    rows = Rows.every(shape_of(source)[0], 1)
    previous = tf.pad(target, [[0, 0], [1, 0]], constant_values=BOS)

    def step(t: tf.Tensor, state: Any, total: Any) -> tuple[Any, ...]:
        logits, state, attention = model.step(previous[:, t], state, memory, rows)
        return t + 1, state, add(total, t, logits, attention)

    return tf.while_loop(lambda t, *_: t < tf.shape(target)[1], step, (0, state, start))[2]
