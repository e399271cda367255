"""Scoring given translations, and reranking n-best lists."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import tqdm
from more_itertools import chunked

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.n_best import read_n_best
from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.corpus.references import read_lines
from gnmt_tf.corpus.source import Row
from gnmt_tf.formats.locations import Location, Locations
from gnmt_tf.runtime.translation import PairScore
from gnmt_tf.runtime.translator import Translator, loaded

_CHUNK = 4000


class Scored(NamedTuple):
    """A row of a corpus. One that holds no pair has a `row.fault` and no result."""

    row: Row
    result: PairScore | None


class Ranked(NamedTuple):
    """One of another system's candidates. A blank or overlong one has a mean of -inf."""

    text: str
    mean: float
    """Of the two that follow."""
    score: float
    """The other system's."""
    log_probability: float


def score(
    corpus: Locations, translator: Translator | Location, *, languages: Languages | None = None
) -> Iterator[Scored]:
    """Score each row, a sentence or phrase pair, in order and in constant memory."""
    translator = loaded(translator)
    rows = (row for _, row in Corpus(corpus, languages or translator.languages))
    return _scored(translator, map(_unless_empty, rows))


def _unless_empty(row: Row) -> Row:
    whole = row.fault or (row.source.strip() and row.target.strip())
    return row if whole else row._replace(fault="empty")


def perplexity(log_probability: float, pieces: int) -> float:
    """Perplexity per piece, which compares only models with the same vocabulary."""
    return math.exp(-log_probability / pieces)


def rerank(
    sources: Location, n_best: Location, translator: Translator | Location
) -> list[list[Ranked]]:
    """Each source's candidates, best first by the mean of the two systems' log-scores."""
    lines = read_lines(sources)
    candidates = read_n_best(n_best, len(lines))
    lists: list[list[Ranked]] = [[] for _ in lines]
    scored = _scored(
        loaded(translator), (Row(one.source, lines[one.source], one.text) for one in candidates)
    )
    for one, (_, result) in zip(candidates, scored, strict=True):
        ours = result.log_probability if result and one.text and not result.status else -math.inf
        lists[one.source].append(Ranked(one.text, (one.score + ours) / 2, one.score, ours))
    return [sorted(ranked, key=lambda one: (-one.mean, -one.score)) for ranked in lists]


def _scored(translator: Translator, rows: Iterable[Row]) -> Iterator[Scored]:
    for chunk in chunked(tqdm.tqdm(rows, unit=" pairs", leave=False, disable=None), _CHUNK):
        results = iter(translator.score((x.source, x.target) for x in chunk if not x.fault))
        yield from (Scored(row, None if row.fault else next(results)) for row in chunk)
