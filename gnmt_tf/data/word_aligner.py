"""Which words translate each other, judged by how often they occur together."""

import dataclasses
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import regex
import scipy.sparse

from gnmt_tf.corpus.source import Pair
from gnmt_tf.vocab.scripts import SPACED_LETTER, UNSPACED
from gnmt_tf.vocab.vocabulary import Vocabulary

SPAN = r"[\ud800-\ud8ff]"
"""While a pair is rewritten, a surrogate stands for each of its spans. A hint may follow it."""

_LEAST_DICE, _CANDIDATES = 0.06, 6
_SURE_DICE = 0.15
_SMOOTHING = 2
_FEW_DIGITS = 0.04
"""Numbers a sentence."""
_CHUNK_WORDS = 2000
_NEAR = 2
"""A word that is repeated links only this near to where its neighbours say."""


class Phrase(NamedTuple):
    """The same words on both sides, as slices of the two texts."""

    source: slice
    target: slice


class Alignment(NamedTuple):
    """The words of a pair, with punctuation and spans, and the links between them."""

    source: list[regex.Match[str]]
    target: list[regex.Match[str]]
    links: dict[int, int]
    sure: list[int]
    """The source words whose links are beyond doubt."""

    def phrase(self, first: int, last: int) -> Phrase | None:
        """These source words and their translation, if no link leads into that from elsewhere."""
        if first not in self.links or last not in self.links:
            return None
        inside = [self.links[word] for word in range(first, last + 1) if word in self.links]
        start, end = min(inside), max(inside)
        entering = sum(start <= other <= end for other in self.links.values())
        if entering > len(inside) or end - start > 2 * (last - first) + 1:
            return None
        return Phrase(
            slice(self.source[first].start(), self.source[last].end()),
            slice(self.target[start].start(), self.target[end].end()),
        )

    def seams(self) -> Iterator[tuple[int, int]]:
        """The ends of linked words that have the same links before them on both sides."""
        reach, later = -1, sorted(self.links.values())
        for count, word in enumerate(sorted(self.links), start=1):
            reach = max(reach, self.links[word])
            closed = reach == later[count - 1] == self.links[word]
            if closed and (self.links.get(word + 1) == reach + 1 or self.source[word][0] == ","):
                yield self.source[word].end(), self.target[reach].end()


@dataclasses.dataclass(frozen=True)
class WordAligner:
    """Competitive linking on Dice coefficients (Melamed 2000). Words are in lower case."""

    translations: dict[str, dict[str, float]]
    """Each source word's likeliest, best first."""
    shares: dict[str, float]
    """The share of sentences that hold each of those source words."""
    numerals: list[str]
    """Source words that stand where digits do, if the corpus has few digits."""
    unspaced: list[str]
    """Where a script has no spaces, these pieces of the vocabulary stand in for words."""

    @classmethod
    def learn(cls, pairs: Sequence[Pair], *vocabularies: Vocabulary) -> Self:
        """From clean pairs."""
        pieces = dict.fromkeys(text for one in vocabularies for text in one.texts)
        unspaced = [piece for piece in pieces if regex.fullmatch(f"[{UNSPACED}]+", piece)]
        words = _word_pattern(tuple(unspaced)).findall
        source_words, sources = _occurrences(words(source.lower()) for source, _ in pairs)
        target_words, targets = _occurrences(words(target.lower()) for _, target in pairs)
        counts, target_counts, by_word = sources.sum(axis=0), targets.sum(axis=0), sources.T.tocsr()
        lettered = [np.array([x.isalnum() for x in side]) for side in (source_words, target_words)]
        translations = defaultdict[str, dict[str, float]](dict)
        # A word that is seen once or twice matches its neighbours by chance.
        frequent = np.flatnonzero(counts > 2)
        for rows in np.array_split(frequent, len(frequent) // _CHUNK_WORDS + 1):
            together = (by_word[rows] @ targets).tocoo()
            ours, theirs = rows[together.row], together.col
            dice = 2 * together.data / (counts[ours] + target_counts[theirs] + _SMOOTHING)
            alike = lettered[0][ours] == lettered[1][theirs]
            strong = np.flatnonzero((dice >= _LEAST_DICE) & (together.data > 2) & alike)
            for one in strong[np.argsort(-dice[strong], kind="stable")].tolist():
                if len(own := translations[source_words[ours[one]]]) < _CANDIDATES:
                    own[target_words[theirs[one]]] = round(float(dice[one]), 3)
        shares = dict(zip(source_words, (counts / len(pairs)).tolist(), strict=True))
        scarce = sum(share for word, share in shares.items() if word.isdigit()) < _FEW_DIGITS
        numerals = _numerals(words(source.lower()) for source, _ in pairs if scarce)
        return cls(
            dict(translations),
            {word: shares[word] for word in translations},
            sorted(word for word in numerals & translations.keys() if word.isalpha()),
            unspaced,
        )

    @functools.cached_property
    def _word(self) -> regex.Pattern[str]:
        return _word_pattern(tuple(self.unspaced))

    def __call__(self, pair: Pair) -> Alignment:
        """Words that each side has once are linked first, and show the others where to look."""
        source, target = (list(self._word.finditer(text)) for text in pair)
        keys, places = [_key(word[0]) for word in source], defaultdict(list)
        for place, word in enumerate(target):
            places[_key(word[0])].append(place)
        options, repeats = [], Counter(keys)
        for word, key in enumerate(keys):
            for other, dice in (self.translations.get(key) or {key: 1.0}).items():
                found = places.get(other, ())
                single = len(found) == repeats[key] == 1
                options += [(-dice, word, place, single) for place in found]
        links, sure, taken = dict[int, int](), [], set[int]()
        for doubt, word, place, single in sorted(options):
            if word in links or place in taken:
                continue
            if (
                single
                and -doubt >= _SURE_DICE
                and abs(word / len(keys) - place / len(target)) < 0.5
            ):
                links[word] = place
                taken.add(place)
                sure.append(word)
        anchors = links | {-1: -1, len(source): len(target)}
        nearest = [min(anchors, key=lambda x: abs(x - word - 0.1)) for word in range(len(source))]
        rest = [
            (abs(place - anchors[nearest[word]] - word + nearest[word]) + 3 * doubt, word, place)
            for doubt, word, place, _ in options
            if abs(place - anchors[nearest[word]] - word + nearest[word]) <= _NEAR
        ]
        for _, word, place in sorted(rest):
            if word not in links and place not in taken:
                links[word] = place
                taken.add(place)
        return Alignment(source, target, links, sorted(sure))


@functools.cache
def _word_pattern(unspaced: tuple[str, ...]) -> regex.Pattern[str]:
    pattern = rf"{SPACED_LETTER}+|{SPAN}[0-9]?|[0-9]+|[,;:()]" + r"|\L<pieces>" * bool(unspaced)
    return regex.compile(pattern, regex.VERSION1, **({"pieces": unspaced} if unspaced else {}))


def _key(word: str) -> str:
    """A span goes by its slot: the target may write it as another kind."""
    return str(~(ord(word[0]) % 64)) if "\ud800" <= word[0] <= "\ud8ff" else word.lower()


def _occurrences(texts: Iterable[list[str]]) -> tuple[list[str], scipy.sparse.csr_array]:
    """The distinct words, and a matrix of which text holds which."""
    numbers = defaultdict[str, int](itertools.count().__next__)
    columns, offsets = list[int](), [0]
    for words in texts:
        columns += set(map(numbers.__getitem__, words))
        offsets.append(len(columns))
    held = np.ones(len(columns), np.int32), columns, offsets
    return list(numbers), scipy.sparse.csr_array(held, (len(offsets) - 1, len(numbers)))


def _numerals(texts: Iterable[list[str]]) -> set[str]:
    """Words that often come before the units that digits come before."""
    bigrams = Counter(pair for words in texts for pair in itertools.pairwise(words))
    seen, leading, after_digits = Counter[str](), Counter[str](), Counter[str]()
    for (word, after), n in bigrams.items():
        seen[after] += n
        leading[word] += n
        after_digits[after] += n * (word.isdigit() and after.isalpha())
    units = {word for word, n in after_digits.items() if n > 2 and n > 0.03 * seen[word]}
    before_units = Counter[str]()
    for (word, after), n in bigrams.items():
        before_units[word] += n * (after in units)
    return {word for word, n in before_units.items() if n > 2 and n > 0.2 * leading[word]}
