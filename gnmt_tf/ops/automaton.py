"""Deterministic automata that label what they match, and their form as flat tables."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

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

    def minimized(self) -> "Automaton":
        """With states merged that no text can tell apart (Moore's algorithm)."""
        blocks, count = self.labels, 0
        while True:
            numbers: dict[Any, int] = {}
            keys = (
                (block, *((symbol, blocks[after]) for symbol, after in edges.items()))
                for block, edges in zip(blocks, self.edges, strict=True)
            )
            blocks = [numbers.setdefault(key, len(numbers)) for key in keys]
            if len(numbers) == count:
                break
            count = len(numbers)
        states = {block: state for state, block in enumerate(blocks)}.values()
        return Automaton(
            [{symbol: blocks[x] for symbol, x in self.edges[state].items()} for state in states],
            [self.labels[state] for state in states],
        )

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


@functools.lru_cache(maxsize=256)  # an export reads with the same rules more than once
def _compile(rule: Rule, symbols: str) -> Automaton:
    """By Glushkov's construction and subsets: greenery's own automata take 50 times as long."""
    accepted: list[list[int]] = [[]]  # for each character class in the pattern, after the start
    follow: list[set[int]] = [set()]

    def extend(ends: set[int], node: Any) -> set[int]:
        """Let `node` follow the classes `ends`, and return those that it may end with."""
        if isinstance(node, greenery.Charclass):
            for end in ends:
                follow[end].add(len(follow))
            accepted.append(_members(node, symbols))
            follow.append(set())
            return {len(follow) - 1}
        if isinstance(node, greenery.Pattern):
            branches = sorted(node.concs, key=str)  # a set's order differs between processes
            return {end for x in branches for end in functools.reduce(extend, x.mults, ends)}
        least, most = node.multiplier.min.v, node.multiplier.max.v
        reached = set() if least else set(ends)
        for count in range(1, (most or max(least, 1)) + 1):
            before, first = ends, len(follow)
            ends = extend(ends, node.multiplicand)
            reached |= ends if count >= least else set()
        for end in ends if most is None else ():
            follow[end] |= {x for x in follow[min(before)] if x >= first}
        return reached

    finals = extend({0}, greenery.parse(rule.pattern))
    automaton, found = Automaton([], []), {frozenset([0]): 0}
    waiting = list(found)
    for classes in waiting:
        final, moves = not finals.isdisjoint(classes), defaultdict(set)
        for after in () if final and rule.shortest else set().union(*(follow[x] for x in classes)):
            for symbol in accepted[after]:
                moves[symbol].add(after)
        targets = {symbol: frozenset(moves[symbol]) for symbol in sorted(moves)}
        for target in targets.values():
            if found.setdefault(target, len(found)) == len(waiting):
                waiting.append(target)
        edges = {symbol: found[target] for symbol, target in targets.items()}
        automaton.add_state(edges, rule.label if final else NO_LABEL)
    return automaton.minimized()


@functools.cache
def _members(characters: greenery.Charclass, symbols: str) -> list[int]:
    return [symbol for symbol, char in enumerate(symbols) if characters.accepts(char)]
