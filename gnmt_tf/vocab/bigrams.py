"""Which source piece follows which: enough to make up text like a corpus's, but none of its own."""

from collections.abc import Iterable

import numpy as np

from gnmt_tf.vocab.vocabulary import BOS, EOS, PAD

NO_BIGRAMS = np.zeros((0, 3), np.uint32)
"""A table has a row for each bigram, in order: a piece, the next one, and their count."""
_RAREST, _MOST = 5, 60_000
_SHIFT = 32


def count_bigrams(
    sentences: Iterable[tuple[np.ndarray, np.ndarray]], earlier: np.ndarray = NO_BIGRAMS
) -> np.ndarray:
    """The commonest in chunks of ids and sentence lengths, added to an `earlier` table."""
    keys = [earlier[:, 0].astype(np.int64) << _SHIFT | earlier[:, 1]]
    weights = [earlier[:, 2]]
    for ids, lengths in sentences:
        ends = np.cumsum(lengths)
        firsts, seconds = np.insert(ids, ends - lengths, BOS), np.insert(ids, ends, EOS)
        own, counts = np.unique(firsts.astype(np.int64) << _SHIFT | seconds, return_counts=True)
        keys.append(own)
        weights.append(counts)
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    counts = np.bincount(places, np.concatenate(weights)).astype(np.int64)
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(_MOST, np.sum(counts >= _RAREST))])
    return np.stack([*divmod(distinct[kept], 1 << _SHIFT), counts[kept]], 1).astype(np.uint32)


def made_up(bigrams: np.ndarray, count: int, width: int, random: np.random.Generator) -> np.ndarray:
    """Sentences drawn from a table, as padded ids that end with `EOS` unless they are too long."""
    totals = np.concatenate([[0], np.cumsum(bigrams[:, 2], dtype=np.int64)])
    sentences, last = np.zeros((count, width), np.int32), np.full(count, BOS)
    for column in sentences.T:
        low, high = (totals[np.searchsorted(bigrams[:, 0], last, x)] for x in ("left", "right"))
        # Any piece may come after one whose followers are all rare.
        draws = random.integers(
            np.where(low < high, low, 0), np.where(low < high, high, totals[-1])
        )
        drawn = bigrams[np.searchsorted(totals, draws, "right") - 1, 1]
        column[:] = last = np.where(np.isin(last, (EOS, PAD)), PAD, drawn)
    return sentences
