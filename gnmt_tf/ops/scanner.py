"""Cuts a sequence into longest matches, by walking an automaton from every position at once."""

from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.formats.limits import MAX_SPAN_CHARACTERS, MAX_VOCABULARY
from gnmt_tf.ops.arrays import find, positions
from gnmt_tf.ops.automaton import Tables

LABELS = MAX_VOCABULARY
"""Labels are below this. A match is the number `length * LABELS + label`."""

_FLAT = tf.TensorShape([None])


class Cuts(NamedTuple):
    """The parts that a sequence was cut into."""

    starts: tf.Tensor
    labels: tf.Tensor
    begins: tf.Tensor
    """For each position of the sequence, 1 if a part starts there and else 0."""


def longest_matches(tables: Tables, symbols: tf.Tensor) -> tf.Tensor:
    """The longest match from each position; where there is none, one symbol with label 0.

    No match may go on past the last symbol. The walk ends when every match has.
    """
    onward = tf.minimum(positions(symbols) + 1, tf.size(symbols) - 1)

    def step(
        length: tf.Tensor, states: tf.Tensor, symbols: tf.Tensor, best: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        slots = states + symbols
        slots = tf.where(tf.equal(tf.gather(tables.check, slots), symbols), slots, 0)
        best = tf.maximum(best, tf.gather(tables.label, slots) + length)
        return length + LABELS, tf.gather(tables.target, slots), tf.gather(symbols, onward), best

    def walking(length: tf.Tensor, states: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
        return (tf.reduce_max(states) > 0) & (length <= MAX_SPAN_CHARACTERS * LABELS)

    size = tf.shape(symbols)
    start = (LABELS, tf.fill(size, tables.start), symbols, tf.fill(size, LABELS))
    return tf.while_loop(walking, step, start, (tf.TensorShape([]), _FLAT, _FLAT, _FLAT))[-1]


def cut(matches: tf.Tensor) -> Cuts:
    """Take the match at 0, then the one where it ends, and so on, doubling the hop each round."""
    size = tf.size(matches)
    hops = tf.concat([tf.minimum(positions(matches) + matches // LABELS, size), [size]], axis=0)

    def double(reached: tf.Tensor, hops: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        landed = tf.scatter_nd(tf.expand_dims(hops, 1), reached, [size + 1])
        return reached + landed, tf.gather(hops, hops)

    start = (tf.cast(tf.equal(positions(hops), 0), tf.int32), hops)
    reached, _ = tf.while_loop(lambda _, hops: hops[0] < size, double, start, (_FLAT, _FLAT))
    begins = reached[:-1]
    starts = find(begins > 0)
    return Cuts(starts, tf.gather(matches, starts) % LABELS, begins)
