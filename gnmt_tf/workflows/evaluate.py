"""BLEU and chrF of a model on a test set."""

import dataclasses
from collections.abc import Sequence

import tqdm
from more_itertools import chunked

from gnmt_tf import metrics
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.reader import Corpus, Location
from gnmt_tf.errors import UserError
from gnmt_tf.runtime.translator import Translator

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


def evaluate(
    corpus: Sequence[Location],
    translator: Translator,
    *,
    languages: Languages | None = None,
    beam: int | None = None,
) -> Evaluation:
    """Translate and score every pair. Unlike training, it keeps long, uneven and repeated ones."""
    reader = Corpus(corpus, languages or translator.languages)
    rows = [row for _, row in reader]
    pairs = [row for row in rows if not row.fault and row.source.strip() and row.target.strip()]
    if not pairs:
        raise UserError("the test set has no pairs")
    sources = tqdm.tqdm([row.source for row in pairs], unit=" lines", leave=False, disable=None)
    results = [
        r for chunk in chunked(sources, _CHUNK) for r in translator.translate(chunk, beam=beam)
    ]
    hypotheses, references = [result.text for result in results], [row.target for row in pairs]
    return Evaluation(
        bleu=metrics.bleu(
            hypotheses, references, reader.languages[1] if reader.languages else None
        ),
        chrf=metrics.chrf(hypotheses, references),
        pairs=len(pairs),
        flagged=sum(bool(result.status) for result in results),
        skipped=len(rows) - len(pairs),
    )
