"""A tokenised corpus on disk, and its batches."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from gnmt_tf.text.vocabulary import EOS, PAD
from gnmt_tf.text.wordpiece import WordpieceTokenizer

_CHUNK_PAIRS = 5000
_IDS_FILE, _LENGTHS_FILE = "ids.u16", "lengths.u16"


class Dataset:
    """Pairs of id sequences, memory-mapped. Only their lengths and offsets are held in memory."""

    def __init__(self, folder: Path) -> None:
        self._ids = np.memmap(folder / _IDS_FILE, "<u2", mode="r")
        self._lengths = np.fromfile(folder / _LENGTHS_FILE, "<u2").reshape(-1, 2)
        ends = np.cumsum(self._lengths, dtype=np.int64).reshape(-1, 2)
        self._starts = ends - self._lengths

    @staticmethod
    def write(
        folder: Path,
        pairs: Iterable[tuple[str, str]],
        tokenizer: WordpieceTokenizer,
        max_pieces: int,
    ) -> tuple[int, int]:
        """Tokenise a stream of clean pairs. Return how many were kept and how many too long."""
        kept = too_long = 0
        texts = itertools.chain.from_iterable(pairs)
        with (folder / _IDS_FILE).open("wb") as ids, (folder / _LENGTHS_FILE).open("wb") as sizes:
            while chunk := list(itertools.islice(texts, 2 * _CHUNK_PAIRS)):
                rows = tokenizer.encode(chunk)
                lengths = rows.row_lengths().numpy()
                fits = np.repeat(lengths.reshape(-1, 2).max(axis=1) <= max_pieces, 2)
                ids.write(rows.values.numpy()[np.repeat(fits, lengths)].astype("<u2").tobytes())
                sizes.write(lengths[fits].astype("<u2").tobytes())
                kept += int(fits.sum()) // 2
                too_long += int((~fits).sum()) // 2
        return kept, too_long

    def __len__(self) -> int:
        return len(self._lengths)

    @property
    def source_lengths(self) -> np.ndarray:
        """In pieces, without the end mark."""
        return self._lengths[:, 0]

    def plan(self, batch_tokens: int, seed: int, epoch: int) -> list[np.ndarray]:
        """One epoch's batches, as pair numbers: similar lengths together, in random order."""
        random = np.random.default_rng([seed, epoch])
        source, target = self._lengths.T.astype(np.float32) + 1
        # Jitter lets neighbouring lengths mix a little, so that batches differ between epochs.
        order = np.lexsort((source + 2 * random.random(len(source), np.float32), target))
        batches = list(_fill(order, np.maximum(target, source / 2), batch_tokens))
        return [batches[index] for index in random.permutation(len(batches))]

    def batch(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Padded sources and targets, int32 [pairs, time], each ending with `EOS`."""
        return self._side(pairs, 0), self._side(pairs, 1)

    def _side(self, pairs: np.ndarray, side: int) -> np.ndarray:
        lengths = self._lengths[pairs, side, None]
        columns = np.arange(int(lengths.max()) + 1)
        ids = self._ids.take(self._starts[pairs, side, None] + columns, mode="clip")
        padding = np.where(columns == lengths, EOS, PAD)
        return np.where(columns < lengths, ids, padding).astype(np.int32)


def _fill(order: np.ndarray, costs: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Cut `order` into runs whose size times their largest cost is within the budget."""
    while len(order):
        widest = np.maximum.accumulate(costs[order[:budget]])
        size = max(np.count_nonzero(widest * np.arange(1, len(widest) + 1) <= budget), 1)
        yield order[:size]
        order = order[size:]
