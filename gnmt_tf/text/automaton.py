"""Deterministic automata that label what they match, and their form as flat tables."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import greenery
import numpy as np

NO_LABEL = -(1 << 30)


class Rule(NamedTuple):
    """A regular expression and the label of its matches."""

    label: int
    pattern: str
    shortest: bool = False
    """End at the first place where the pattern matches."""


class Tables(NamedTuple):
    """A double array. A state is an offset; its edge for a symbol is at `state + symbol`.

    The edge exists if `check` holds that symbol there. State 0 and slot 0 lead nowhere.
    """

    start: int
    check: np.ndarray
    target: np.ndarray
    label: np.ndarray
    """The label of a match that ends with this edge, or `NO_LABEL`."""


@dataclasses.dataclass
class Automaton:
    """States are numbers, from the start state 0. States may be shared between paths."""

    edges: list[dict[int, int]] = dataclasses.field(default_factory=lambda: [{}])
    labels: list[int] = dataclasses.field(default_factory=lambda: [NO_LABEL])
    _unshared: set[int] = dataclasses.field(default_factory=set)

    @classmethod
    def from_rules(cls, rules: Sequence[Rule], symbols: str) -> Self:
        """Match any of `rules`, the earliest winning a tie. Symbol i is character `symbols[i]`."""
        parts = [_compile(rule, symbols) for rule in rules]
        automaton = cls()
        found = [tuple((index, 0) for index in range(len(parts)))]
        numbers = {found[0]: 0}
        for number, states in enumerate(found):
            for symbol in range(len(symbols)):
                moves = ((i, parts[i].edges[state].get(symbol)) for i, state in states)
                after = tuple((i, state) for i, state in moves if state is not None)
                if after and after not in numbers:
                    labels = (parts[i].labels[state] for i, state in after)
                    label = next((label for label in labels if label != NO_LABEL), NO_LABEL)
                    numbers[after] = automaton.add_state({}, label)
                    found.append(after)
                if after:
                    automaton.edges[number][symbol] = numbers[after]
        return automaton

    def add_state(self, edges: dict[int, int], label: int = NO_LABEL) -> int:
        """Return the new state's number."""
        self.edges.append(edges)
        self.labels.append(label)
        return len(self.edges) - 1

    def add_word(self, symbols: Iterable[int], label: int) -> None:
        """Match one more sequence. Shared states on its path are copied, so no other changes."""
        state = 0
        for symbol in symbols:
            after = self.edges[state].get(symbol)
            if after is None:
                after = self.add_state({})
            elif after not in self._unshared:
                after = self.add_state(dict(self.edges[after]), self.labels[after])
            self._unshared.add(after)
            self.edges[state][symbol] = state = after
        self.labels[state] = label

    def interrupt_on(self, symbol: int, label: int) -> None:
        """Make `symbol` end any match that could have gone on, with this label."""
        interrupted = self.add_state({}, label)
        for edges in filter(None, self.edges):
            edges[symbol] = interrupted

    def pack(self, symbols: int) -> Tables:
        """Lay the states' edges into each other's gaps, for an alphabet of this many symbols."""
        offsets = [0] * len(self.edges)
        taken_slots = taken_offsets = 1  # bit sets
        for state in sorted(range(len(offsets)), key=lambda state: -len(self.edges[state])):
            if not self.edges[state] and state:
                continue
            blocked = taken_offsets
            for symbol in self.edges[state]:
                blocked |= taken_slots >> symbol
            offsets[state] = offset = (~blocked & (blocked + 1)).bit_length() - 1
            taken_offsets |= 1 << offset
            taken_slots |= sum(1 << symbol for symbol in self.edges[state]) << offset
        columns = np.tile(np.array([[-1], [0], [NO_LABEL]], np.int32), max(offsets) + symbols)
        for offset, edges in zip(offsets, self.edges, strict=True):
            for symbol, after in edges.items():
                columns[:, offset + symbol] = symbol, offsets[after], self.labels[after]
        return Tables(offsets[0], *columns)


@functools.lru_cache(maxsize=128)  # an export reads with the same rules more than once
def _compile(rule: Rule, symbols: str) -> Automaton:
    machine = greenery.parse(rule.pattern).to_fsm()
    live = [machine.initial, *filter(machine.islive, machine.states - {machine.initial})]
    numbers = {state: number for number, state in enumerate(live)}
    members = {
        chars: [symbol for symbol, char in enumerate(symbols) if chars.accepts(char)]
        for chars in machine.alphabet
    }
    edges = [
        {
            symbol: numbers[after]
            for chars, after in machine.map[state].items()
            if after in numbers and not (rule.shortest and state in machine.finals)
            for symbol in members[chars]
        }
        for state in live
    ]
    return Automaton(edges, [rule.label if state in machine.finals else NO_LABEL for state in live])
