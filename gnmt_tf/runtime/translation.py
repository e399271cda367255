"""What a translator returns."""

import dataclasses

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
