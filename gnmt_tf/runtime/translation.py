"""What a translator returns."""

import dataclasses
from collections.abc import Iterable

from gnmt_tf.limits import Status


@dataclasses.dataclass(frozen=True)
class Translation:
    """The result for one text."""

    text: str
    score: float
    """The search's score, summed over the text's sentences: at most 0, and higher is better."""
    status: Status = Status.OK
    alternatives: tuple["Translation", ...] = ()
    """With `n_best`, the runners-up, best first."""


def translations(
    texts: Iterable[bytes], scores: Iterable[float], statuses: Iterable[int]
) -> list[Translation]:
    """A graph's three outputs, row by row."""
    rows = zip(texts, scores, statuses, strict=True)
    return [
        Translation(text.decode(), float(score), Status(status)) for text, score, status in rows
    ]
