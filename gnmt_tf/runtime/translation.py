"""What a translator returns, and how it is read from a signature's outputs."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gnmt_tf.formats.limits import Status
from gnmt_tf.formats.signatures import Columns


class Link(NamedTuple):
    """A word of a translation, and the source word that the model attended to as it wrote it."""

    source: slice
    """Of the source text's characters."""
    target: slice


@dataclasses.dataclass(frozen=True)
class Translation:
    """The result for one text."""

    text: str
    score: float
    """The search's score, summed over the text's sentences: at most 0, and higher is better."""
    status: Status = Status.OK
    alternatives: tuple["Translation", ...] = ()
    """With `n_best`, the runners-up, best first."""
    alignment: tuple[Link, ...] = ()
    """With `align`, in the translation's order."""
    confidence: float | None = None
    """From 0 to 1. None for an alternative, and from a model that was exported before 0.5."""


@dataclasses.dataclass(frozen=True)
class PairScore:
    """The forced-decoding scores of a given translation. With a status, both are NaN."""

    log_probability: float
    """log P(target | source), in nats."""
    score: float
    """The same with the model's length normalisation and coverage penalty."""
    pieces: int
    """The target's length, with its end mark."""
    status: Status = Status.OK


def translations(sources: Sequence[bytes], outputs: Columns) -> list[Translation]:
    """From the outputs of any signature that translates."""
    statuses = map(Status, outputs["status"])
    confidences = outputs.get("confidence") or [None] * len(sources)
    if "translations" not in outputs:
        texts, empty = map(bytes.decode, outputs["translation"]), itertools.repeat(())
        return list(map(Translation, texts, outputs["score"], statuses, empty, empty, confidences))
    results = []
    for row, status in enumerate(statuses):
        found = outputs["translations"][row][: outputs["count"][row]]
        # Different pieces can spell one text.
        distinct: dict[str, float] = {}
        for text, score in zip(found, outputs["scores"][row], strict=False):
            distinct.setdefault(text.decode(), score)
        best, *others = distinct.items()
        links = outputs["alignment"][row] if "alignment" in outputs else b""
        alignment = _links(links, sources[row], found[0]) if links else ()
        alternatives = tuple(Translation(*other) for other in others)
        results.append(Translation(*best, status, alternatives, alignment, confidences[row]))
    return results


def pair_scores(outputs: Columns) -> list[PairScore]:
    """From the outputs of `score`, whose 0 for a refused pair would sort as the best."""
    rows = zip(*(outputs[field.name] for field in dataclasses.fields(PairScore)), strict=True)
    return [
        PairScore(math.nan, math.nan, 0, Status(status)) if status else PairScore(*figures)
        for *figures, status in rows
    ]


def _links(alignment: bytes, source: bytes, target: bytes) -> tuple[Link, ...]:
    offsets = np.array(re.findall(rb"\d+", alignment), int).reshape(-1, 2, 2)
    sides = []
    for side, text in enumerate((source, target)):
        character_starts = np.flatnonzero(np.frombuffer(text, np.uint8) // 64 != 2)
        sides.append(
            [slice(*x) for x in np.searchsorted(character_starts, offsets[:, side]).tolist()]
        )
    return tuple(map(Link, *sides))
