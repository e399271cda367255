"""What a model makes of given translations: their probabilities, and the best of a list."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import tqdm
from more_itertools import chunked

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.n_best import read_n_best
from gnmt_tf.corpus.reader import Corpus, Location
from gnmt_tf.corpus.references import read_lines
from gnmt_tf.runtime.translation import PairScore
from gnmt_tf.runtime.translator import Translator

_CHUNK = 4000


class Scored(NamedTuple):
    """A pair and its figures."""

    source: str
    target: str
    result: PairScore


class Ranked(NamedTuple):
    """One of another system's candidates. One that has a status here has a mean of -inf."""

    text: str
    mean: float
    """Of the two that follow."""
    score: float
    """The other system's."""
    log_probability: float


def score(
    corpus: Sequence[Location], translator: Translator, *, languages: Languages | None = None
) -> Iterator[Scored]:
    """Score each sentence or phrase pair, in order and in constant memory."""
    rows = Corpus(corpus, languages or translator.languages)
    return _scored(translator, ((row.source, row.target) for _, row in rows if not row.fault))


def perplexity(log_probability: float, pieces: int) -> float:
    """For each piece, so only models with the same vocabulary can be compared by it."""
    return math.exp(-log_probability / pieces)


def rerank(sources: Location, n_best: Location, translator: Translator) -> list[list[Ranked]]:
    """Each source's candidates, best first by the mean of the two systems' log-scores."""
    lines = read_lines(sources)
    candidates = read_n_best(n_best, len(lines))
    lists: list[list[Ranked]] = [[] for _ in lines]
    scored = _scored(translator, ((lines[one.source], one.text) for one in candidates))
    for one, (_, _, result) in zip(candidates, scored, strict=True):
        ours = -math.inf if result.status else result.log_probability
        lists[one.source].append(Ranked(one.text, (one.score + ours) / 2, one.score, ours))
    return [sorted(ranked, key=lambda one: (-one.mean, -one.score)) for ranked in lists]


def _scored(translator: Translator, pairs: Iterable[tuple[str, str]]) -> Iterator[Scored]:
    for chunk in chunked(tqdm.tqdm(pairs, unit=" pairs", leave=False, disable=None), _CHUNK):
        for (source, target), result in zip(chunk, translator.score(chunk), strict=True):
            yield Scored(source, target, result)
