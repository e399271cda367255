"""What `distill` asks of a teacher, and one of this package's models in that role."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from gnmt_tf.formats.limits import Status
from gnmt_tf.runtime.translator import Translator

LOOP, TOO_LONG, UNKNOWN_PIECE = "loop", "too long", "unknown piece"


class TeacherOutput(NamedTuple):
    """A teacher's translation of one line."""

    text: str
    fault: str | None = None
    """Why it is unusable, if the teacher itself can tell."""


class Teacher(Protocol):
    """Translates lines in bulk."""

    def submit(self, lines: Sequence[str]) -> Callable[[], list[TeacherOutput]]:
        """Queue the lines. The function that this returns waits for their translations."""


class GnmtTeacher:
    """A model folder, a run or a server. `beam` replaces the model's own."""

    def __init__(self, translator: Translator, beam: int | None) -> None:
        self._translate = functools.partial(translator.translate, beam=beam)

    def submit(self, lines: Sequence[str]) -> Callable[[], list[TeacherOutput]]:
        faults = {Status.OK: None, Status.CUT_SHORT: LOOP}
        return lambda: [
            TeacherOutput(one.text, faults.get(one.status, TOO_LONG))
            for one in self._translate(lines)
        ]
