"""Finds the translations that a teacher got wrong, by rules that hold for any language pair."""

import itertools
import math
import statistics
from collections.abc import Sequence

import regex

from gnmt_tf.corpus.cleaning import loose_key, pair_fault
from gnmt_tf.training.teachers.teacher import LOOP, TeacherOutput

COPY, CHANGED_NUMBER, ODD_LENGTH = "copy", "changed number", "odd length"

# A phrase twice running, a short word three times, or any letters four times. "nous nous" and
# "période de deuil" are good French.
_REPEAT = regex.compile(
    r"(?i)\b(\pL.{5,80}?)\W+\1\b|\b(\pL+)(?:\W+\2\b){2}|(\pL.{1,30}?)(?:\W*\3){3}"
)
_WORD = regex.compile(r"\pL[\pL\pM]*")
_THOUSANDS = regex.compile(r"(?<=\d)[\s,.'’](?=\d{3}(?!\d))")
_NUMBER = regex.compile(r"((?<![^\s(])[-−])?(\d+)")
_COPIED_RUN = 4
_LENGTH_SPREAD = 3.5
"""A length may miss the expected one by this many times its square root (Gale and Church 1993)."""


def faults(sources: Sequence[str], taught: Sequence[TeacherOutput]) -> list[str | None]:
    """For each line, why its translation is unusable, or None.

    The lines come together because they show the usual ratio of the two languages' lengths.
    """
    pairs = list(zip(sources, taught, strict=True))
    ratio = statistics.median([len(t.text) / len(s) for s, t in pairs if t.text] or [1])
    return [one.fault or _fault(source, one.text, ratio) for source, one in pairs]


def _fault(source: str, target: str, ratio: float) -> str | None:
    if _REPEAT.search(target) and not _REPEAT.search(source):
        return LOOP
    if _is_copy(source, target):
        return COPY
    if _numbers(source) != _numbers(target):
        return CHANGED_NUMBER
    lengths = len(source) * math.sqrt(ratio), len(target) / math.sqrt(ratio)
    uneven = abs(lengths[0] - lengths[1]) > _LENGTH_SPREAD * math.sqrt(max(lengths))
    return ODD_LENGTH if uneven or pair_fault(source, target) else None


def _is_copy(source: str, target: str) -> bool:
    """Whether all of the source is left as it was, or a run of words that are no names."""
    words = _WORD.findall(source)
    runs = zip(*(itertools.islice(words, n, None) for n in range(_COPIED_RUN)), strict=False)
    written = f" {' '.join(_WORD.findall(target))} "
    copied = (run for run in runs if f" {' '.join(run)} " in written)
    return loose_key(source) == loose_key(target) or any(
        sum(word.islower() for word in run) >= _COPIED_RUN - 1 for run in copied
    )


def _numbers(text: str) -> list[tuple[bool, int]]:
    """The signed runs of digits, in any script and whatever separates their thousands."""
    found = _NUMBER.findall(_THOUSANDS.sub("", text))
    return sorted((bool(sign), int(digits)) for sign, digits in found)
