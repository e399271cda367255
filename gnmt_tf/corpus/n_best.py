"""Another system's n-best list, as Moses, Marian and others write it."""

import math
from typing import NamedTuple

from gnmt_tf.corpus.references import read_lines
from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Location


class Candidate(NamedTuple):
    """A translation of the source with this number, from 0."""

    source: int
    text: str
    score: float


def read_n_best(location: Location, sources: int) -> list[Candidate]:
    """Lines of `NUMBER ||| TEXT ||| FEATURES ||| SCORE`. The features may be left out."""
    candidates = []
    for number, line in enumerate(read_lines(location), start=1):
        if not line.strip():
            continue
        try:
            source, text, *rest = line.split("|||")
            candidate = Candidate(int(source), text.strip(), float(rest[:2][-1]))
        except (ValueError, IndexError):
            form = "NUMBER ||| TEXT ||| FEATURES ||| SCORE"
            raise UserError(f"{location}, line {number}: expected {form}") from None
        if not 0 <= candidate.source < sources:
            raise UserError(f"{location}, line {number}: the sources are 0 to {sources - 1}")
        if not math.isfinite(candidate.score):
            raise UserError(f"{location}, line {number}: the score is not finite")
        candidates.append(candidate)
    return candidates
