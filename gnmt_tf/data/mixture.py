"""Which pairs training sees, and when: corpora mixed by weight."""

import fnmatch
import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from gnmt_tf.data.store import Part
from gnmt_tf.errors import UserError
from gnmt_tf.reports.tables import table

MAXI_BATCH_PAIRS = 50_000
"""Pairs are drawn, rewritten and sorted into batches this many at a time, as in Marian."""
MAX_WEIGHT = 1000


class Mixture:
    """In an epoch, each pair comes as many times as its corpus's weight says.

    A weight's name is that of a corpus's file, or a pattern such as `europarl-*`. The last one that
    matches counts, and the default is 1.
    """

    def __init__(self, parts: Sequence[Part], weights: Mapping[str, float], seed: int = 0) -> None:
        self._parts, self._seed = parts, seed
        self.corpora = len(parts)
        self._sizes = np.array([part.pairs for part in parts])
        self._weights = np.ones(len(parts))
        for name, weight in weights.items():
            if not 0 <= weight <= MAX_WEIGHT:
                raise UserError(
                    f"the weight of {name} must be from 0 to {MAX_WEIGHT}, not {weight}"
                )
            if not any(matching := [_is_named(part, name) for part in parts]):
                names = ", ".join(part.name for part in parts)
                raise UserError(f"no corpus is called {name}: there are {names}")
            self._weights[matching] = weight
        self._drawn = self._weights * self._sizes
        self.pairs = float(self._drawn.sum())
        """In an epoch."""
        if self._drawn.max() < 1:
            raise UserError("the weights leave no pair to train on")
        self.maxi_batches = math.ceil(self.pairs / MAXI_BATCH_PAIRS)
        """In an epoch."""
        self._orders: dict[int, tuple[int, np.ndarray]] = {}

    def draw(self, maxi_batch: int) -> np.ndarray:
        """The numbers of its pairs, shuffled. Each pass over a corpus has a new order."""
        drawn, first = [], 0
        for corpus, size in enumerate(self._sizes.tolist()):
            start, stop = (
                math.ceil(self._drawn[corpus] * n / self.maxi_batches)
                for n in (maxi_batch, maxi_batch + 1)
            )
            for turn in range(start // size, -(-stop // size)) if size else ():
                order = self._order(corpus, turn)
                drawn.append(first + order[max(start - turn * size, 0) : stop - turn * size])
            first += size
        return np.random.default_rng([self._seed, maxi_batch]).permutation(np.concatenate(drawn))

    def _order(self, corpus: int, turn: int) -> np.ndarray:
        if self._orders.get(corpus, (None,))[0] != turn:
            order = np.arange(self._sizes[corpus], dtype=np.uint32)
            np.random.default_rng([self._seed, corpus, turn]).shuffle(order)
            self._orders[corpus] = turn, order
        return self._orders[corpus][1]

    def sample(self, most_bytes: float) -> np.ndarray:
        """The numbers of distinct pairs, about in the mixture's proportions, shuffled."""
        random, firsts = np.random.default_rng(0), np.cumsum(self._sizes) - self._sizes
        share = most_bytes / np.dot(self._weights, [part.bytes for part in self._parts])
        counts = np.minimum(np.ceil(share * self._drawn), self._sizes).astype(int)
        rows = zip(firsts, self._sizes, counts, strict=True)
        chosen = [first + random.choice(size, n, replace=False) for first, size, n in rows if n]
        return random.permutation(np.concatenate(chosen))

    def __str__(self) -> str:
        text = self._weights * [part.bytes for part in self._parts]
        shares = zip(self._weights, self._drawn / self.pairs, text / text.sum(), strict=True)
        rows = [
            [part.name, f"{part.pairs:,}", f"×{weight:g}", f"{of_pairs:.1%}", f"{of_text:.1%}"]
            for part, (weight, of_pairs, of_text) in zip(self._parts, shares, strict=True)
        ]
        return table(["Corpus", "Pairs", "Weight", "Share of pairs", "Share of text"], rows)


def _is_named(part: Part, name: str) -> bool:
    """Two aligned files, or an archive and its member, go by either's name."""
    paths = [part.name, *part.name.split(" and ")]
    names = [*paths, *(x for path in paths for x in re.split(r"[/\\]", path) if "." in x[1:])]
    names += [re.split(r"[/\\]", path)[-1] for path in paths]
    return any(own == name or fnmatch.fnmatchcase(own, name) for own in names)
