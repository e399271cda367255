"""Drops the pairs that would harm training, and accounts for each."""

import dataclasses
import hashlib
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator

import regex

from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.errors import UserError

MAX_CHARACTERS = 2000
MAX_RATIO = 3
# Lets "Go." stand beside "En route, alors !".
_RATIO_SLACK = 10
# About how many Latin letters one character of a denser script is worth, less one.
_EXTRA_WEIGHTS = (
    (regex.compile(r"\p{Han}"), 2.0),
    (regex.compile(r"[\p{Hangul}\p{Ethiopic}]"), 1.0),
    (regex.compile(r"[\p{Hiragana}\p{Katakana}]"), 0.5),
)
_NOT_LETTERS = regex.compile(r"\W+")
_BLANKS = regex.compile(r"[\s\p{Cc}\u200b\ufeff]+")


@dataclasses.dataclass
class Report:
    """What was read, kept and dropped."""

    sources: dict[str, str] = dataclasses.field(default_factory=dict)
    kept: int = 0
    dropped: Counter[str] = dataclasses.field(default_factory=Counter)
    first_dropped: dict[str, str] = dataclasses.field(default_factory=dict)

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
        return "\n".join(lines)


def usable_pairs(
    corpus: Corpus, report: Report, without: Container[int] = ()
) -> Iterator[tuple[str, str]]:
    """The pairs to train on, with single spaces. `report` fills as they are read.

    A pair is dropped if the `loose_key` of either side is in `without`.
    """
    seen: set[int] = set()
    for origin, row in corpus:
        if origin.name not in report.sources:
            direction = ", {} to {}".format(*origin.languages) if origin.languages else ""
            report.sources[origin.name] = origin.description + direction
        source, target = single_spaced(row.source), single_spaced(row.target)
        fault = row.fault or pair_fault(source, target)
        if not fault and without and any(loose_key(side) in without for side in (source, target)):
            fault = "excluded"
        if not fault and (key := fingerprint(f"{source}\t{target}")) not in seen:
            seen.add(key)
            report.kept += 1
            yield source, target
        else:
            report.dropped[fault := fault or "duplicate"] += 1
            report.first_dropped.setdefault(fault, f"{origin.name}, line {row.line}")


def fingerprint(text: str) -> int:
    """A 64-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def loose_key(text: str) -> int:
    """A fingerprint that ignores case, spaces, punctuation and how accents are encoded."""
    return fingerprint(_NOT_LETTERS.sub("", unicodedata.normalize("NFC", text).casefold()))


def single_spaced(text: str) -> str:
    """With one space for each run of blanks and control characters, and none at the ends."""
    if text.isprintable():
        return " ".join(text.split())
    return _BLANKS.sub(" ", text.encode(errors="replace").decode()).strip()


def pair_fault(source: str, target: str) -> str | None:
    """Why these two texts cannot translate each other, if their lengths tell."""
    if not (source and target):
        return "empty"
    if max(len(source), len(target)) > MAX_CHARACTERS:
        return "too long"
    shorter, longer = sorted([_weight(source), _weight(target)])
    return "length ratio" if longer > MAX_RATIO * shorter + _RATIO_SLACK else None


def _weight(text: str) -> float:
    if max(text) < "\u1100":
        return len(text)
    return len(text) + sum(extra * len(script.findall(text)) for script, extra in _EXTRA_WEIGHTS)
