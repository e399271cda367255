"""BLEU and chrF, by sacrebleu."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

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


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str | None) -> Score:
    """Corpus BLEU, tokenised to suit `language` or, if that is unknown, the references' script."""
    if language is None:
        text = "".join(references)
        language = "zh" if 3 * len(_HAN.findall(text)) > len(text) else ""
    tokeniser = _TOKENISERS.get(re.split("[-_]", language.lower())[0], "13a")
    return _score(BLEU(tokenize=tokeniser, force=True), hypotheses, references)


def chrf(hypotheses: Sequence[str], references: Sequence[str]) -> Score:
    """Corpus chrF2."""
    return _score(CHRF(), hypotheses, references)


def _score(metric: BLEU | CHRF, hypotheses: Sequence[str], references: Sequence[str]) -> Score:
    value = metric.corpus_score(hypotheses, [references]).score
    return Score(value, str(metric.get_signature()))
