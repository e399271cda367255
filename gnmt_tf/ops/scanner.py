"""Cuts a sequence into longest matches, by walking an automaton from every position at once."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gnmt_tf.formats.limits import MAX_SPAN_CHARACTERS, MAX_VOCABULARY
from gnmt_tf.ops.arrays import find, ones, positions
from gnmt_tf.ops.shapes import loop
from gnmt_tf.ops.transitions import Transitions

LABELS = MAX_VOCABULARY
"""Labels are below this. A match is the number `length * LABELS + label`."""
SHORT_MATCH = 60
"""The longest match from a position that is not marked as `far`."""


class Cuts(NamedTuple):
    """The parts that a sequence was cut into."""

    starts: tf.Tensor
    labels: tf.Tensor
    begins: tf.Tensor
    """For each position of the sequence, 1 if a part starts there and else 0."""


def longest_matches(
    table: Transitions,
    symbols: tf.Tensor,
    states: tf.Tensor | None = None,
    far: tf.Tensor | None = None,
    stride: int = 12,
) -> tf.Tensor:
    """The longest match from each position; where there is none, one symbol with label 0.

    `states` are the start states, if they differ from position to position. Where `far` is 0,
    a match ends after `SHORT_MATCH` symbols, so that a long run is not walked from each of its
    symbols. No match may go on past the last symbol. Walkers take `stride` steps between looks at
    which are left: it should cover most matches, and divide `SHORT_MATCH`.
    """
    steps = np.arange(stride, dtype=np.int32)[:, None]
    origins, padded = positions(symbols), tf.pad(symbols, [[0, stride]])

    def walk(states: tf.Tensor, places: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        states, labels = table.walk(states, tf.gather(padded, places + steps))
        return states, tf.reduce_max(labels + (steps + 1) * LABELS, axis=0)

    def walk_on(carried: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
        length, origins, states, matches = carried
        left = find(states > 0)
        origins = tf.gather(origins, left)
        states, best = walk(tf.gather(states, left), origins + length)
        best = tf.scatter_nd(origins[:, None], best + length * LABELS, tf.shape(matches))
        length += stride
        if far is not None:
            states *= tf.maximum(tf.gather(far, origins), ones(length < SHORT_MATCH))
        return length, origins, states, tf.maximum(matches, best)

    def going(carried: tuple[tf.Tensor, ...]) -> tf.Tensor:
        return (tf.reduce_max(carried[2]) > 0) & (carried[0] < MAX_SPAN_CHARACTERS)

    states, best = walk(table.start if states is None else states, origins)
    start = (tf.constant(stride), origins, states, tf.maximum(best, LABELS))
    return loop(going, walk_on, start, ragged=True)[-1]


def chain(lengths: tf.Tensor) -> tf.Tensor:
    """1 at position 0, at the position that its length leads to, and so on; else 0.

    A position that no earlier length leaps over is on the chain. From all of those at once, the
    hop is doubled until it lands nowhere new.
    """
    size, places = tf.size(lengths), positions(lengths)
    hops = tf.concat([tf.minimum(places + lengths, size), [size]], axis=0)

    def landings(of: tf.Tensor, hops: tf.Tensor) -> tf.Tensor:
        return tf.scatter_nd(tf.expand_dims(hops, 1), of, [size + 1])

    def double(carried: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
        _, reached, hops = carried
        more = tf.minimum(reached + landings(reached, hops), 1)
        return tf.reduce_max(more - reached), more, tf.gather(hops, hops)

    leaping = positions(hops) - tf.cumsum(landings(tf.ones_like(hops), hops))
    start = (tf.constant(1), tf.cast(leaping <= 0, tf.int32), hops)
    return loop(lambda carried: carried[0] > 0, double, start, ragged=True)[1][:-1]


def cut(matches: tf.Tensor) -> Cuts:
    """Take the match at 0, then the one where it ends, and so on."""
    begins = chain(matches // LABELS)
    starts = find(begins > 0)
    return Cuts(starts, tf.gather(matches, starts) % LABELS, begins)
