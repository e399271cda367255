"""Pairs of id sequences, and the padded batches that they are sorted into."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gnmt_tf.vocab.vocabulary import EOS, PAD

_BUCKET_WIDTHS = (4, 8, 16, 32, 64, 128, 256)


class Batch(NamedTuple):
    """int32 [pairs, time], each row ending with `EOS`."""

    source: np.ndarray
    target: np.ndarray


class Sentences(NamedTuple):
    """The ids of sentences, one after another, without end marks."""

    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Sentences"]) -> "Sentences":
        """Those of all the parts."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def kept(self, mask: np.ndarray) -> "Sentences":
        """Those where a mask is true."""
        return Sentences(self.ids[np.repeat(mask, self.lengths)], self.lengths[mask])

    def padded(self, groups: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """One side of a batch, for each group of sentence numbers."""
        starts = np.cumsum(self.lengths) - self.lengths
        for rows in groups:
            lengths = self.lengths[rows, None]
            columns = np.arange(lengths.max() + 1)
            ids = self.ids.take(starts[rows, None] + columns, mode="clip")
            padding = np.where(columns == lengths, EOS, PAD)
            yield np.where(columns < lengths, ids, padding).astype(np.int32)


def batched(
    sources: Sentences, targets: Sentences, batch_tokens: int, random: np.random.Generator
) -> list[Batch]:
    """All the pairs, with similar lengths together, in random order.

    They are cut into bands by the target's length, and sorted by the source's within each: up in
    one band and down in the next, so that a batch that lies across two is no more ragged.
    """
    source, target = sources.lengths + 1, targets.lengths + 1
    costs, order = np.maximum(target, source / 2), np.argsort(target, kind="stable")
    filled = np.cumsum(costs[order]) / batch_tokens
    bands = (filled * 2 / np.sqrt(filled[-1:])).astype(int)
    order = order[np.lexsort((source[order] * (1 - 2 * (bands % 2)), bands))]
    groups = list(_fill(order, costs, batch_tokens))
    groups = [groups[index] for index in random.permutation(len(groups))]
    return list(map(Batch, sources.padded(groups), targets.padded(groups)))


def _fill(order: np.ndarray, costs: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Cut `order` into runs whose size times their largest cost is within the budget.

    Sizes have three significant bits, since some kernels are compiled for each.
    """
    while len(order):
        widest = np.maximum.accumulate(costs[order[:budget]])
        size = int(np.count_nonzero(widest * np.arange(1, len(widest) + 1) <= budget)) or 1
        size -= size % 2 ** max(size.bit_length() - 3, 0) * (size < len(order))
        yield order[:size]
        order = order[size:]


def to_bucket(batch: Batch, batch_tokens: int, max_pieces: int) -> Batch:
    """Pad a batch to one of a few shapes, since XLA compiles each anew.

    A target has one of a few widths, which decides the number of rows. A source has the same
    width, or twice that.
    """
    source, target = batch
    widths = np.array([0, *(w for w in _BUCKET_WIDTHS if w <= max_pieces), max_pieces + 1])
    bucket = np.searchsorted(widths, max(target.shape[1], source.shape[1] / 2))
    width, rows = widths[bucket], max(batch_tokens // max(widths[bucket - 1], 2), 1)
    source_width = width if source.shape[1] <= width else min(2 * width, widths[-1])

    def padded(ids: np.ndarray, columns: int) -> np.ndarray:
        return np.pad(ids, [(0, rows - len(ids)), (0, columns - ids.shape[1])], constant_values=PAD)

    sources = padded(source, source_width)
    sources[len(source) :, 0] = EOS  # attention needs something to look at
    return Batch(sources, padded(target, width))
