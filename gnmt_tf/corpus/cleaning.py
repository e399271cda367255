"""Drops the pairs that would harm training, and accounts for each."""

import dataclasses
import functools
import hashlib
import itertools
import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import regex
from more_itertools import chunked, constrained_batches

from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.corpus.source import Pair, Row
from gnmt_tf.errors import UserError
from gnmt_tf.system import workers

MAX_CHARACTERS = 2000
MAX_RATIO = 3
_CHUNK_ROWS, _CHUNK_CHARACTERS = 5000, 1 << 22
_RUN_ROWS = 100
"""A chunk's size is measured this many rows at a time."""
# Lets "Go." stand beside "En route, alors !".
_RATIO_SLACK = 10
# About how many Latin letters one character of a denser script is worth, less one.
_EXTRA_WEIGHTS = (
    (regex.compile(r"\p{Han}"), 2.0),
    (regex.compile(r"[\p{Hangul}\p{Ethiopic}]"), 1.0),
    (regex.compile(r"[\p{Hiragana}\p{Katakana}]"), 0.5),
)
_DENSE = re.compile("[\u1100-\u1fff\u2e80-\U0010ffff]")
_NOT_LETTERS = regex.compile(r"\W+")
_BLANKS = regex.compile(r"[\s\p{Cc}\u200b\ufeff]+")


@dataclasses.dataclass
class Report:
    """What was read, kept and dropped."""

    sources: dict[str, str] = dataclasses.field(default_factory=dict)
    kept: int = 0
    dropped: Counter[str] = dataclasses.field(default_factory=Counter)
    first_dropped: dict[str, str] = dataclasses.field(default_factory=dict)
    passed_over: Counter[str] = dataclasses.field(default_factory=Counter)

    def require_pairs(self, what: str) -> None:
        """Refuse a corpus that nothing is left of."""
        if not self.kept:
            reasons = ", ".join(f"{count} {reason}" for reason, count in self.dropped.items())
            raise UserError(f"{what} has no usable pairs ({reasons or 'no rows'})")

    def __str__(self) -> str:
        lines = [f"read {name}: {description}" for name, description in self.sources.items()]
        lines.append(f"kept {self.kept:,} pairs, dropped {self.dropped.total():,}")
        lines += (
            f"  {reason}: {count:,} (first: {self.first_dropped[reason]})"
            for reason, count in self.dropped.most_common()
        )
        if others := ", ".join(f"{count:,} {kind}" for kind, count in self.passed_over.items()):
            lines.append(f"passed over {others}")
        return "\n".join(lines)


class Chunk(NamedTuple):
    """Pairs of one corpus."""

    name: str
    lines: list[bytes]
    """Each a source, a tab, a target and a line feed."""
    keys: np.ndarray
    """The `loose_key` of each source."""


def usable_pairs(corpus: Corpus, report: Report, without: Collection[int] = ()) -> Iterator[Pair]:
    """The pairs to train on, with single spaces. `report` fills as they are read.

    A pair is dropped if the `loose_key` of either side is in `without`.
    """
    for chunk in usable_chunks(corpus, report, without):
        yield from map(pair_of, chunk.lines)


def pair_of(line: bytes) -> Pair:
    """From one of a `Chunk`'s lines."""
    source, target = line[:-1].decode().split("\t")
    return source, target


def usable_chunks(corpus: Corpus, report: Report, without: Collection[int] = ()) -> Iterator[Chunk]:
    """`usable_pairs`, cleaned on every core. Eight bytes of each pair stay in memory."""

    def columns() -> Iterator[tuple[str, list[tuple[Any, ...]]]]:
        for origin, found in itertools.groupby(corpus, operator.itemgetter(0)):
            runs = chunked(map(operator.itemgetter(1), found), _RUN_ROWS)
            for chunk in constrained_batches(
                runs, _CHUNK_CHARACTERS, _CHUNK_ROWS // _RUN_ROWS, _characters, strict=False
            ):
                yield origin.name, list(zip(*itertools.chain(*chunk), strict=True))

    seen, excluded = _Seen(), np.fromiter(without, np.uint64)
    check = functools.partial(_checked, loose_targets=bool(without))
    for name, numbers, lines, faults, keys in workers.mapped(check, columns()):
        faults[(faults == "") & np.isin(keys[:, 1:], excluded).any(axis=1)] = "excluded"
        sound = np.flatnonzero(faults == "")
        faults[sound[~seen.add(keys[sound, 0])]] = "duplicate"
        for row in np.flatnonzero(faults != ""):
            report.dropped[faults[row]] += 1
            report.first_dropped.setdefault(faults[row], f"{name}, line {numbers[row]}")
        report.kept += int((kept := faults == "").sum())
        yield Chunk(name, list(itertools.compress(lines, kept)), keys[kept, 1])
    for origin in corpus.sources:
        direction = ", {} to {}".format(*origin.languages) if origin.languages else ""
        report.sources.setdefault(origin.name, origin.description + direction)
        report.passed_over += origin.passed_over


def _characters(rows: list[Row]) -> int:
    return sum(sum(map(len, map(operator.itemgetter(side), rows))) for side in (1, 2))


def _checked(
    chunk: tuple[str, list[tuple[Any, ...]]], loose_targets: bool
) -> tuple[str, tuple[int, ...], list[bytes], np.ndarray, np.ndarray]:
    """From a name and `Row`s as columns, to the name and each row's number, line and fault.

    Last are its keys: its fingerprint, and the `loose_key` of its source and, if wanted, target.
    """
    (name, (numbers, *columns)), lines, faults, keys = chunk, [], [], []
    for *sides, fault in zip(*columns, strict=True):
        source, target = sides = list(map(single_spaced, sides))
        try:
            line = f"{source}\t{target}\n".encode()
        except UnicodeEncodeError:
            line, fault, sides = b"", "not UTF-8", ["", ""]
        lines.append(line)
        faults.append(fault or pair_fault(source, target) or "")
        keys.append([fingerprint(line), *map(loose_key, sides[: 1 + loose_targets])])
    return name, numbers, lines, np.array(faults, object), np.array(keys, np.uint64)


class _Seen:
    """A set of keys, as sorted runs that are merged when they are about equally long."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Add keys, and say which of them are met for the first time."""
        distinct, firsts = np.unique(keys, return_index=True)
        for run in self._runs:
            new = run.take(np.searchsorted(run, distinct), mode="clip") != distinct
            distinct, firsts = distinct[new], firsts[new]
        while self._runs and len(self._runs[-1]) <= 2 * len(distinct):
            distinct = np.sort(np.concatenate([self._runs.pop(), distinct]), kind="stable")
        self._runs += [distinct] * bool(len(distinct))
        return np.isin(np.arange(len(keys)), firsts)


def fingerprint(text: str | bytes) -> int:
    """A 64-bit hash that is the same in every process."""
    encoded = text if isinstance(text, bytes) else text.encode()
    return int.from_bytes(hashlib.blake2b(encoded, digest_size=8).digest())


def loose_key(text: str) -> int:
    """A fingerprint that ignores case, spaces, punctuation and how accents are encoded."""
    return fingerprint(_NOT_LETTERS.sub("", unicodedata.normalize("NFC", text).casefold()))


def single_spaced(text: str) -> str:
    """With one space for each run of blanks and control characters, and none at the ends."""
    if text.isprintable():
        return " ".join(text.split())
    return _BLANKS.sub(" ", text).strip()


def pair_fault(source: str, target: str) -> str | None:
    """Why these two texts cannot translate each other, if their lengths tell."""
    if not (source and target):
        return "empty"
    if max(len(source), len(target)) > MAX_CHARACTERS:
        return "too long"
    shorter, longer = sorted([_weight(source), _weight(target)])
    return "length ratio" if longer > MAX_RATIO * shorter + _RATIO_SLACK else None


def _weight(text: str) -> float:
    if text.isascii() or not _DENSE.search(text):
        return len(text)
    return len(text) + sum(extra * len(script.findall(text)) for script, extra in _EXTRA_WEIGHTS)
