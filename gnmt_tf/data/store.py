"""Cleaned pairs on disk, any of which can be read at once."""

import dataclasses
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gnmt_tf.corpus.cleaning import Chunk, pair_of
from gnmt_tf.corpus.source import Pair
from gnmt_tf.errors import reading

TEXT_FILE, INDEX_FILE = "pairs.txt", "pairs.npy"
_ENTRY = np.dtype([("start", "<u8"), ("size", "<u2")])


class Part(NamedTuple):
    """The pairs that came from one corpus."""

    name: str
    pairs: int
    bytes: int


class PairStore:
    """Pairs are numbered corpus by corpus. None of them is held in memory."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / TEXT_FILE
        with reading(folder / INDEX_FILE):
            self._index = np.load(folder / INDEX_FILE, mmap_mode="r")
        with reading(self._path):
            if self._path.stat().st_size < sum(map(int, self._index[-1])):
                raise EOFError

    def __len__(self) -> int:
        return len(self._index)

    def read(self, numbers: np.ndarray | range) -> list[Pair]:
        """The pairs with these numbers."""
        return _read(self._path, self._index[numbers])


@dataclasses.dataclass
class Spool:
    """A store that is being made: its text is written, and pairs can still be left out."""

    folder: Path
    names: list[str]
    owners: np.ndarray
    """For each pair: the place of its corpus in `names`."""
    index: np.ndarray
    keys: np.ndarray
    """For each pair: the `loose_key` of its source."""
    digest: str

    @classmethod
    def write(cls, folder: Path, chunks: Iterable[Chunk]) -> "Spool":
        """Put the text into `folder`. Twenty bytes of each pair stay in memory."""
        digest, names = hashlib.sha256(), dict[str, int]()
        columns: list[list[Any]] = [[np.zeros(0, dtype)] for dtype in ("u2", "u2", "u8")]
        with (folder / TEXT_FILE).open("wb") as file:
            for name, lines, keys in chunks:
                file.write(text := b"".join(lines))
                digest.update(text)
                columns[0].append(np.full(len(lines), names.setdefault(name, len(names)), "u2"))
                columns[1].append(np.fromiter(map(len, lines), "u2"))
                columns[2].append(keys)
        owners, sizes, keys = map(np.concatenate, columns)
        index = np.empty(len(sizes), _ENTRY)
        index["start"], index["size"] = np.cumsum(sizes, dtype="u8") - sizes, sizes
        return cls(folder, list(names), owners, index, keys, digest.hexdigest()[:16])

    def read(self, chosen: np.ndarray) -> list[Pair]:
        """The pairs where a mask is true."""
        return _read(self.folder / TEXT_FILE, self.index[chosen])

    def finish(self, kept: np.ndarray) -> list[Part]:
        """Make it a store of the pairs where a mask is true."""
        index, owners = self.index[kept], self.owners[kept]
        np.save(self.folder / INDEX_FILE, index[np.argsort(owners, kind="stable")])
        pairs, sizes = (np.bincount(owners, x, len(self.names)) for x in (None, index["size"]))
        return list(map(Part, self.names, pairs.tolist(), sizes.astype(int).tolist()))


def _read(path: Path, entries: np.ndarray) -> list[Pair]:
    with reading(path), path.open("rb", buffering=0) as file:
        return [pair_of(os.pread(file.fileno(), size, start)) for start, size in entries.tolist()]
