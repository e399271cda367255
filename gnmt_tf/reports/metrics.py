"""BLEU and chrF, and the paired bootstrap, by sacrebleu."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.significance import PairedTest

References = Sequence[str | Sequence[str | None]]
"""For each sentence, one reference or a fixed number of them, some of which may be None."""

# sacrebleu's own choices for Japanese and Korean need MeCab, and its default one needs spaces.
_TOKENISERS = {
    **dict.fromkeys(["zh", "zho", "chi", "cmn", "yue"], "zh"),
    **dict.fromkeys(["ja", "jpn", "th", "tha", "lo", "lao", "km", "khm", "my", "mya"], "char"),
}
_HAN = re.compile("[\u4e00-\u9fff]")


class Score(NamedTuple):
    """A corpus-level score and the sacrebleu signature that makes it comparable."""

    value: float
    signature: str


class Comparison(NamedTuple):
    """Another system's score on the same test set."""

    other: float
    p_value: float
    """The chance of so large a difference, either way, between systems that are equally good."""


def bleu(hypotheses: Sequence[str], references: References, language: str | None) -> Score:
    """Corpus BLEU, tokenised to suit `language` or, if that is unknown, the references' script."""
    return _score(_bleu(references, language), hypotheses, references)


def chrf(hypotheses: Sequence[str], references: References) -> Score:
    """Corpus chrF2."""
    return _score(CHRF(), hypotheses, references)


def compare(
    ours: Sequence[str], theirs: Sequence[str], references: References, language: str | None
) -> tuple[Comparison, Comparison]:
    """By BLEU and by chrF, with 1,000 resamples."""
    metrics = {"BLEU": _bleu(references, language), "chrF2": CHRF()}
    test = PairedTest([("ours", ours), ("theirs", theirs)], metrics, _streams(references), "bs")
    results: Any = test()[1]
    # sacrebleu gives its lowest p-value to two systems that do not differ at all.
    by_bleu, by_chrf = (
        Comparison(other.score, 1.0 if other.score == own.score else other.p_value)
        for own, other in map(results.get, metrics)
    )
    return by_bleu, by_chrf


def _streams(references: References) -> Any:
    return list(zip(*((x,) if isinstance(x, str) else x for x in references), strict=True))


def _bleu(references: References, language: str | None) -> BLEU:
    if language is None:
        text = "".join(_streams(references)[0])
        language = "zh" if 3 * len(_HAN.findall(text)) > len(text) else ""
    return BLEU(tokenize=_TOKENISERS.get(language, "13a"), force=True)


def _score(metric: BLEU | CHRF, hypotheses: Sequence[str], references: References) -> Score:
    value = metric.corpus_score(hypotheses, _streams(references)).score
    return Score(value, str(metric.get_signature()))
