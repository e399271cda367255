"""A cleaned corpus in a scratch file, to be read again and split into training and dev."""

import array
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np

from gnmt_tf.corpus.cleaning import loose_key

Pair = tuple[str, str]

DEV_SOURCES = 1000
_DEV_SHARE = 20
SMALLEST_TO_SPLIT = 200
"""Below this many distinct sources, none is held out."""


class Spool:
    """Holds pairs without tabs or line breaks. Eight bytes of each stay in memory."""

    def __init__(self, pairs: Iterable[Pair], scratch: IO[bytes]) -> None:
        self._file = scratch
        keys, digest = array.array("Q"), hashlib.sha256()
        for source, target in pairs:
            line = f"{source}\t{target}\n".encode()
            scratch.write(line)
            digest.update(line)
            keys.append(loose_key(source))
        scratch.flush()
        self._keys = np.asarray(keys, np.uint64)
        self._held_out = np.zeros(len(keys), bool)
        self.size = scratch.tell()
        """In bytes."""
        self.digest = digest.hexdigest()[:16]

    def hold_out(self) -> list[Pair]:
        """Take a dev set out. All the translations of a source go together, however it is typed."""
        distinct = np.unique(self._keys)
        if len(distinct) < SMALLEST_TO_SPLIT:
            return []
        self._held_out = self._keys < distinct[min(DEV_SOURCES, len(distinct) // _DEV_SHARE)]
        return list(self._read(self._held_out))

    def overlap(self, dev: Sequence[Pair]) -> int:
        """How many of the dev pairs have a source that is also trained on."""
        keys = np.array([loose_key(source) for source, _ in dev], np.uint64)
        return int(np.isin(keys, self._keys).sum())

    def pairs(self, share: float = 1.0) -> Iterator[Pair]:
        """The training pairs, or a random share of them."""
        drawn = np.random.default_rng(0).random(len(self._keys), np.float32) < share
        return self._read(drawn & ~self._held_out)

    def _read(self, wanted: np.ndarray) -> Iterator[Pair]:
        self._file.seek(0)
        for line, keep in zip(self._file, wanted, strict=True):
            if keep:
                source, target = line[:-1].decode().split("\t")
                yield source, target
