"""A tokenised corpus on disk, and its batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from more_itertools import chunked

from gnmt_tf.errors import reading
from gnmt_tf.text.vocabulary import EOS, PAD, Vocabulary
from gnmt_tf.text.wordpiece import WordpieceTokenizer

_CHUNK_PAIRS = 5000
_LENGTHS_FILE = "lengths.u16"


def _ids_file(folder: Path, vocabularies: Sequence[Vocabulary]) -> tuple[Path, str]:
    """Its path and its type, which is as narrow as the vocabularies allow."""
    size = 2 if max(map(len, vocabularies)) <= 1 << 16 else 4
    return folder / f"ids.u{8 * size}", f"<u{size}"


class Dataset:
    """Pairs of id sequences, memory-mapped. Only their lengths and offsets are held in memory.

    `vocabularies` are the source's and the target's.
    """

    def __init__(self, folder: Path, vocabularies: Sequence[Vocabulary]) -> None:
        with reading(folder):
            self._ids = np.memmap(*_ids_file(folder, vocabularies), mode="r")
            self._lengths = np.fromfile(folder / _LENGTHS_FILE, "<u2").reshape(-1, 2)
            known = self._ids.max() < max(map(len, vocabularies))
            if not known or self._lengths.sum(dtype=np.int64) != len(self._ids):
                raise ValueError("the ids do not fit their lengths and vocabulary")
        ends = np.cumsum(self._lengths, dtype=np.int64).reshape(-1, 2)
        self._starts = ends - self._lengths

    @staticmethod
    def write(
        folder: Path,
        pairs: Iterable[tuple[str, str]],
        vocabularies: Sequence[Vocabulary],
        max_pieces: int,
        respell: Callable[[tf.RaggedTensor], tf.RaggedTensor] = lambda sources: sources,
    ) -> tuple[int, int]:
        """Tokenise a stream of clean pairs. Return how many were kept and how many too long."""
        kept = too_long = 0
        path, dtype = _ids_file(folder, vocabularies)
        tokenizers = list(map(WordpieceTokenizer, vocabularies))
        with path.open("wb") as ids, (folder / _LENGTHS_FILE).open("wb") as sizes:
            for chunk in chunked(pairs, _CHUNK_PAIRS):
                sides = [t.encode(x) for t, *x in zip(tokenizers, *chunk, strict=True)]
                sides[0] = respell(sides[0])
                lengths = np.stack([side.row_lengths() for side in sides], axis=1)
                fits = lengths.max(axis=1) <= max_pieces
                flat = tf.concat(sides, axis=1).values.numpy()
                ids.write(flat[np.repeat(fits, lengths.sum(axis=1))].astype(dtype).tobytes())
                sizes.write(lengths[fits].astype("<u2").tobytes())
                kept += int(fits.sum())
                too_long += int((~fits).sum())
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
