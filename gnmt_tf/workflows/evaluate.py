"""BLEU and chrF of a system on a test set, alone or beside another."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tqdm
from more_itertools import chunked

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.references import ReferenceSet
from gnmt_tf.errors import UserError
from gnmt_tf.folder import is_included
from gnmt_tf.formats.locations import Location, Locations
from gnmt_tf.reports import metrics
from gnmt_tf.runtime.translation import Translation
from gnmt_tf.runtime.translator import Translator, loaded

System = Translator | Location
"""A translator, a model's folder, or a file with a translation of each source."""

_CHUNK = 1000


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """Scores against the references as they are written."""

    bleu: metrics.Score
    chrf: metrics.Score
    pairs: int
    flagged: int
    """Translations with a status other than OK. They are scored as they came."""
    skipped: int
    """Rows that held no pair."""
    against: tuple[metrics.Comparison, metrics.Comparison] | None = None
    """The other system, by BLEU and by chrF."""


def evaluate(
    corpus: Locations,
    translator: System,
    *,
    languages: Languages | None = None,
    beam: int | None = None,
    references: Locations = (),
    against: System | None = None,
) -> Evaluation:
    """Translate and score every pair. `references` are files of further ones, a line a pair."""
    translator, against = opened(translator), against and opened(against)
    if beam is not None and not isinstance(translator, Translator):
        raise UserError("a beam is for a model, not for a file of translations")
    test = ReferenceSet(corpus, shared_languages([translator, against], languages), references)
    others = None if against is None else [x.text for x in outputs(against, test)]
    results = outputs(translator, test, beam=beam)
    texts = [result.text for result in results]
    return Evaluation(
        bleu=metrics.bleu(texts, test.references, test.language),
        chrf=metrics.chrf(texts, test.references),
        pairs=len(texts),
        flagged=sum(bool(result.status) for result in results),
        skipped=test.skipped,
        against=metrics.compare(texts, others, test.references, test.language) if others else None,
    )


def opened(system: System, **options: Any) -> System:
    """A model or a server's address as a translator. A file of translations stays as it is."""
    served = str(system).lower().startswith(("grpc://", "grpcs://"))
    model = isinstance(system, Translator) or served or is_included(system) or Path(system).is_dir()
    return loaded(system, **options) if model else system


def shared_languages(systems: Iterable[System | None], given: Languages | None) -> Languages | None:
    """Those given or else the systems' own, which must agree."""
    own = {x.languages for x in systems if isinstance(x, Translator) and x.languages}
    if len(own) > 1 and not given:
        raise UserError(f"the models' languages differ: {', '.join(map(' to '.join, sorted(own)))}")
    return given or next(iter(own), None)


def outputs(system: System, test: ReferenceSet, **options: Any) -> list[Translation]:
    """A translation of each source."""
    if not isinstance(system, Translator):
        return [Translation(line, 0.0) for line in test.lines(system)]
    sources = tqdm.tqdm(test.sources, unit=" lines", leave=False, disable=None)
    return [one for chunk in chunked(sources, _CHUNK) for one in system.translate(chunk, **options)]
