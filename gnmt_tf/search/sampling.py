"""Translations drawn from the model's own distribution."""

from typing import Any

import tensorflow as tf

from gnmt_tf.layers.rows import Rows
from gnmt_tf.ops.shapes import gathered, shape_of
from gnmt_tf.search.decoder import Decoder
from gnmt_tf.vocab.vocabulary import BOS, EOS, PAD


def sample(model: Decoder, source: tf.Tensor, n: int, limit: Any, seed: tf.Tensor) -> tf.Tensor:
    """n translations of each source, [batch, n, limit], padded. `seed` is int [2]."""
    batch = shape_of(source)[0]
    memory, state = model.encode(source)
    rows, times = Rows.every(batch, n), tf.range(limit)

    def going(time: tf.Tensor, last: tf.Tensor, *_: Any) -> tf.Tensor:
        return (time < limit) & ~tf.reduce_all(_ended(last))

    def step(time: tf.Tensor, last: tf.Tensor, state: Any, ids: tf.Tensor) -> tuple[Any, ...]:
        logits, state, _ = model.step(last, state, memory, rows)
        own_seed = tf.random.fold_in(seed, time)
        # PAD and BOS, the ids below EOS, are never drawn.
        drawn = tf.random.stateless_categorical(logits[:, EOS:], 1, own_seed, tf.int32)[:, 0] + EOS
        last = tf.ensure_shape(tf.where(_ended(last), PAD, drawn), last.shape)
        return time + 1, last, state, tf.where(tf.equal(times, time), last[:, None], ids)

    state = gathered(state, tf.range(batch * n) // n)
    start = (0, tf.fill([batch * n], BOS), state, tf.fill([batch * n, limit], PAD))
    return rows.spread(tf.while_loop(going, step, start)[-1])


def _ended(last: tf.Tensor) -> tf.Tensor:
    return tf.equal(last, EOS) | tf.equal(last, PAD)
