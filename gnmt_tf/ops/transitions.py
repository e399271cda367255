"""An automaton's edges as constant tables, in which many walkers go side by side."""

from typing import Protocol

import numpy as np
import tensorflow as tf

from gnmt_tf.ops.arrays import ones
from gnmt_tf.ops.automaton import NO_LABEL, Automaton


class Transitions(Protocol):
    """States are numbers of the table's own. State 0 leads nowhere, and ends a walk."""

    start: int

    def walk(self, states: tf.Tensor, symbols: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Read `symbols`, [steps, walkers], and return the last states.

        Also returns, shaped as `symbols`, the label of a match that ends there, or `NO_LABEL`.
        """


class DoubleArray:
    """For a trie, whose states have few edges: they lie in each other's gaps (Aoe 1989).

    A state is an offset. Its edge for a symbol is at `state + symbol`, if the slot has that symbol.
    """

    def __init__(self, automaton: Automaton, symbols: int) -> None:
        edges, offsets = automaton.edges, [0] * len(automaton.edges)
        taken_slots = taken_offsets = 1  # bit sets
        for state in sorted(range(len(offsets)), key=lambda state: -len(edges[state])):
            if not edges[state] and state:
                continue
            blocked = taken_offsets
            for symbol in edges[state]:
                blocked |= taken_slots >> symbol
            offsets[state] = offset = (~blocked & (blocked + 1)).bit_length() - 1
            taken_offsets |= 1 << offset
            taken_slots |= sum(1 << symbol for symbol in edges[state]) << offset
        columns = np.tile(np.array([[-1], [0], [NO_LABEL]], np.int32), max(offsets) + symbols)
        for offset, own in zip(offsets, edges, strict=True):
            for symbol, after in own.items():
                columns[:, offset + symbol] = symbol, offsets[after], automaton.labels[after]
        self.start, self._tables = offsets[0], list(map(tf.constant, columns))

    def walk(self, states: tf.Tensor, symbols: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """It follows any slot, and checks them all afterwards, which takes far fewer ops."""
        (checks, targets, labels), trail = self._tables, []
        for symbol in tf.unstack(symbols):
            trail.append(states + symbol)
            states = tf.gather(targets, trail[-1])
        slots = tf.stack(trail)
        wrong = ones(tf.not_equal(tf.gather(checks, slots), symbols))
        right = tf.maximum(1 - tf.cumsum(wrong), 0)
        return states * right[-1], tf.gather(labels, slots * right)


class DenseTable:
    """For patterns, whose states have many edges. Symbols that act alike share a column."""

    start = 1

    def __init__(self, automaton: Automaton, symbols: int) -> None:
        matrix = np.pad(automaton.matrix(symbols) + 1, [(1, 0), (0, 0)])
        by_column, columns = np.unique(matrix.T, axis=0, return_inverse=True)
        self.symbols = (columns * len(matrix)).astype(np.int32)
        """What `walk` takes for each of the automaton's symbols."""
        self.first_steps = matrix[self.start].astype(np.int32)
        """The state that each of the automaton's symbols leads to from the start."""
        self._targets = tf.constant(
            by_column.ravel(), tf.int16 if len(matrix) < 1 << 15 else tf.int32
        )
        self._labels = tf.constant([NO_LABEL, *automaton.labels])

    def walk(self, states: tf.Tensor, symbols: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        trail = []
        for symbol in tf.unstack(symbols):
            trail.append(states := tf.cast(tf.gather(self._targets, states + symbol), tf.int32))
        return states, tf.gather(self._labels, tf.stack(trail))
