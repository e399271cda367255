"""A tokenised corpus on disk, and its batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from more_itertools import chunked

from gnmt_tf.errors import reading
from gnmt_tf.vocab.vocabulary import EOS, PAD, Vocabulary
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

_CHUNK_PAIRS = 5000
_BUCKET_WIDTHS = (4, 8, 16, 32, 64, 128, 256)
_LENGTHS_FILE = "lengths.u16"


def _ids_file(folder: Path, vocabularies: Sequence[Vocabulary]) -> tuple[Path, str]:
    """The path of the ids' file, and the narrowest dtype that holds these vocabularies' ids."""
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


def to_bucket(
    source: np.ndarray, target: np.ndarray, batch_tokens: int, max_pieces: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pad one of `Dataset.plan`'s batches to one of a few shapes, since XLA compiles each anew.

    A target has one of a few widths, which decides the number of rows. A source has the same
    width, or twice that.
    """
    widths = np.array([0, *(w for w in _BUCKET_WIDTHS if w <= max_pieces), max_pieces + 1])
    bucket = np.searchsorted(widths, max(target.shape[1], source.shape[1] / 2))
    width, rows = widths[bucket], max(batch_tokens // max(widths[bucket - 1], 2), 1)
    source_width = width if source.shape[1] <= width else min(2 * width, widths[-1])

    def padded(ids: np.ndarray, columns: int) -> np.ndarray:
        return np.pad(ids, [(0, rows - len(ids)), (0, columns - ids.shape[1])], constant_values=PAD)

    sources = padded(source, source_width)
    sources[len(source) :, 0] = EOS  # attention needs something to look at
    return sources, padded(target, width)
