"""Learns the shortlist's tables from which pieces occur together."""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy.sparse
from more_itertools import interleave_longest

from gnmt_tf.data.batches import Sentences
from gnmt_tf.vocab.lexical_table import ALWAYS_SHORTLISTED, LexicalTable
from gnmt_tf.vocab.vocabulary import EOS, PAD

_CANDIDATES = 96
_SMOOTHING = 3
"""Added to a source piece's count, so that one meeting is not taken for a certainty."""
_SMOOTHING_BESIDE_BASE = 12


def learn_lexical_table(
    chunks: Iterable[Sequence[Sentences]],
    size: int,
    unprompted: np.ndarray,
    base: LexicalTable | None = None,
) -> LexicalTable:
    """The target pieces by frequency, and those that each source piece makes most likelier.

    `chunks` are of sources and targets. `unprompted` ids are listed for every source. What a `base`
    lists from an earlier corpus stays in the running. Against it, a target piece counts by the
    share of its sentences that hold the source piece, or chance meetings would crowd it out.
    """
    together = scipy.sparse.csr_array((size, size), dtype=np.float32)
    seen, counts, pairs = np.zeros(size), np.zeros(size), 0
    for chunk in chunks:
        sources, targets = (_holds(side, size) for side in chunk)
        pairs += len(chunk[0].lengths)
        together += sources.T @ targets
        seen += sources.sum(axis=0)
        counts += targets.sum(axis=0)
    common = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if base:
        in_turns = interleave_longest(base.common[ALWAYS_SHORTLISTED:], common)
        common = np.array(list(dict.fromkeys([*base.common[:ALWAYS_SHORTLISTED], *in_turns])), int)
    common = np.array(list(dict.fromkeys([*unprompted, *common])), int)
    chance = counts / pairs
    chance[common[:ALWAYS_SHORTLISTED]] = 1
    table = np.full((size, _CANDIDATES), PAD, np.uint16)
    weights = np.zeros(table.shape, np.uint8)
    smoothing = _SMOOTHING_BESIDE_BASE if base else _SMOOTHING
    for piece in range(size):
        row = slice(*together.indptr[piece : piece + 2])
        ids = together.indices[row]
        gains = together.data[row] / (seen[piece] + smoothing) - chance[ids]
        if base and piece < len(base.table):
            gains *= together.data[row] / counts[ids]
            ids, gains = _joined(ids, gains, base.table[piece], (base.weights[piece] / 254) ** 2)
        best = np.argsort(-gains, kind="stable")[: min(_CANDIDATES, np.count_nonzero(gains > 0))]
        table[piece, : len(best)] = ids[best]
        weights[piece, : len(best)] = np.ceil(254 * np.sqrt(gains[best]))
    return LexicalTable(common.astype(np.uint16), table, weights)


def _joined(*lists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two pairs of ids and gains as one, with each id's larger gain."""
    ids, gains = np.concatenate(lists[::2]), np.concatenate(lists[1::2])
    order = np.argsort(-gains, kind="stable")
    ids, first = np.unique(ids[order], return_index=True)
    return ids, gains[order][first]


def _holds(sentences: Sentences, size: int) -> scipy.sparse.csr_array:
    """1 where a sentence holds a piece."""
    numbers = np.arange(len(sentences.lengths))
    rows = np.append(np.repeat(numbers, sentences.lengths), numbers)
    counted = np.ones(len(rows), np.float32), (rows, np.append(sentences.ids, [EOS] * len(numbers)))
    return scipy.sparse.csr_array(counted, (len(numbers), size)).minimum(1)
