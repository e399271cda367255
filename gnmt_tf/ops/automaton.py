"""Deterministic automata that label what they match."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from re import _constants as opcodes  # type: ignore[attr-defined]
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple, Self

import numpy as np

NO_LABEL = -(1 << 30)
"""So low that it stays negative with any length added to it."""


class Rule(NamedTuple):
    """A regular expression without anchors, lookaround or references, and its matches' label."""

    label: int
    pattern: str
    shortest: bool = False
    """End at the first place where the pattern matches."""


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
            moves = defaultdict(list)
            for index, state in states:
                for symbol, target in parts[index].edges[state].items():
                    moves[symbol].append((index, target))
            for symbol in sorted(moves):
                if (after := tuple(moves[symbol])) not in numbers:
                    labels = (parts[i].labels[state] for i, state in after)
                    label = next((label for label in labels if label != NO_LABEL), NO_LABEL)
                    numbers[after] = automaton.add_state({}, label)
                    found.append(after)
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
        matrix = self.matrix()
        # A row of blocks is compared by its sum under random factors, which wraps round.
        factors = np.random.default_rng(0).integers(1 << 62, size=matrix.shape[1] + 1)
        blocks, count = np.array([*self.labels, NO_LABEL - 1]), 0
        while True:
            sums = blocks[matrix] @ factors[1:] + blocks[:-1] * factors[0]
            _, firsts, blocks = np.unique(sums, return_index=True, return_inverse=True)
            if len(firsts) == count:
                break
            blocks, count = np.append(blocks, -1), len(firsts)
        numbers = np.argsort(np.argsort(firsts))[blocks].tolist()
        states = sorted(firsts)
        return Automaton(
            [{symbol: numbers[x] for symbol, x in self.edges[state].items()} for state in states],
            [self.labels[state] for state in states],
        )

    def matrix(self, symbols: int = 0) -> np.ndarray:
        """[states, symbols]: where each edge leads, or -1. It is at least `symbols` wide."""
        width = max(symbols, 1 + max((max(edges) for edges in self.edges if edges), default=0))
        matrix = np.full((len(self.edges), width), -1)
        for row, edges in zip(matrix, self.edges, strict=True):
            row[list(edges)] = list(edges.values())
        return matrix

    def interrupt_on(self, symbol: int, label: int) -> None:
        """Make `symbol` end any match that could have gone on, with this label."""
        interrupted = self.add_state({}, label)
        for edges in filter(None, self.edges):
            edges[symbol] = interrupted


@functools.lru_cache(maxsize=256)  # an export reads with the same rules more than once
def _compile(rule: Rule, symbols: str) -> Automaton:
    """By Glushkov's construction and subsets, from the tree that Python's own parser gives."""
    accepted: list[list[int]] = [[]]  # for each character class in the pattern, after the start
    follow: list[set[int]] = [set()]

    def extend(ends: set[int], node: tuple[Any, Any]) -> set[int]:
        """Let `node` follow the classes `ends`, and return those that it may end with."""
        kind, value = node
        if kind is opcodes.SUBPATTERN:
            return functools.reduce(extend, value[-1], ends)
        if kind is opcodes.BRANCH:
            return {end for branch in value[1] for end in functools.reduce(extend, branch, ends)}
        if kind is not opcodes.MAX_REPEAT:
            for end in ends:
                follow[end].add(len(follow))
            accepted.append(_members(tuple(value) if kind is opcodes.IN else (node,), symbols))
            follow.append(set())
            return {len(follow) - 1}
        least, most, body = value
        endless, reached = most == opcodes.MAXREPEAT, set() if least else set(ends)
        for count in range(1, (max(least, 1) if endless else most) + 1):
            before, first = ends, len(follow)
            ends = functools.reduce(extend, body, ends)
            reached |= ends if count >= least else set()
        for end in ends if endless else ():
            follow[end] |= {x for x in follow[min(before)] if x >= first}
        return reached

    finals = functools.reduce(extend, _parser.parse(rule.pattern), {0})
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
def _members(items: tuple[tuple[Any, Any], ...], symbols: str) -> list[int]:
    """The symbols in a character class, which lists characters and ranges."""
    if any(kind not in (opcodes.LITERAL, opcodes.RANGE) for kind, _ in items):
        raise ValueError(f"a rule cannot hold {items}")
    ranges = [(value, value) if kind is opcodes.LITERAL else value for kind, value in items]
    return [n for n, char in enumerate(symbols) if any(a <= ord(char) <= b for a, b in ranges)]
