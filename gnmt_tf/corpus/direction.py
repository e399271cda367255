"""Checks, on a sample of its rows, that a corpus has the languages that it is taken for."""

import logging
from collections.abc import Sequence

from more_itertools import spy

from gnmt_tf.corpus.identification import Evidence, evidence
from gnmt_tf.corpus.languages import Languages, same
from gnmt_tf.corpus.source import Source
from gnmt_tf.errors import UserError

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 1000

Sample = tuple[Sequence[str], Sequence[str]]
"""Sources and their targets."""


def sampled(source: Source) -> tuple[Source, Sample]:
    """The source with all its rows still to come, and the translated ones among the first."""
    head, rows = spy(source.rows, _SAMPLE_ROWS)
    pairs = [row for row in head if not row.fault and row.target.strip() not in ("", row.source)]
    return source._replace(rows=rows), ([x.source for x in pairs], [x.target for x in pairs])


def checked(source: Source, sample: Sample, languages: Languages, *, fixed: bool) -> Source:
    """The source, turned round if it surely runs against `languages`; or a refusal.

    If its direction is `fixed`, by its own labels or by the user, it is refused and not turned.
    """
    sides = [evidence(texts) for texts in sample]
    reversed_ = _are(sides, languages[::-1]) and not same(*languages)
    if _may_be(sides, languages) and not reversed_:
        return source
    seen = " to ".join(side.language or "an unknown language" for side in sides)
    problem = f"{source.name} looks like {seen}, not {' to '.join(languages)}"
    if not (reversed_ or _may_be(sides, languages[::-1])):
        raise UserError(f"{problem}: give its languages with --langs, or else --trust-langs")
    if fixed:
        raise UserError(f"{problem}: correct its labels or --columns, or else give --trust-langs")
    log.warning("%s, so it is turned round", problem)
    return source.turned()


def runs_against(sample: Sample, earlier: Sample) -> bool:
    """Whether two corpora surely have the same two languages, in opposite directions."""
    source, target = (evidence(texts).language for texts in earlier)
    sides = [evidence(texts) for texts in sample]
    return bool(source and target and source != target and _are(sides, (target, source)))


def _are(sides: Sequence[Evidence], languages: Languages) -> bool:
    return all(same(x.language or "", label) for x, label in zip(sides, languages, strict=True))


def _may_be(sides: Sequence[Evidence], languages: Languages) -> bool:
    return not any(side.rules_out(label) for side, label in zip(sides, languages, strict=True))
