"""Which words translate each other, judged by how often they occur together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
import scipy.sparse

from gnmt_tf.vocab.scripts import SPACED_LETTER, UNSPACED
from gnmt_tf.vocab.vocabulary import Vocabulary

GROUPED_DIGITS = regex.compile(r"\d[.,:]\d")
_LEAST_DICE = 0.4


class Link(NamedTuple):
    """A source word and its translation, each found once in a pair."""

    source: regex.Match[str]
    target: regex.Match[str]


class WordAligner:
    """Links each source word to its best translation by the Dice coefficient, if that is high."""

    def __init__(self, pairs: Sequence[tuple[str, str]], *vocabularies: Vocabulary) -> None:
        # Where a script has no spaces, the vocabulary's pieces stand in for words.
        pieces = dict.fromkeys(text for one in vocabularies for text in one.texts)
        unspaced = [p for p in pieces if regex.fullmatch(f"[{UNSPACED}]+", p)]
        self._word = regex.compile(
            rf"{SPACED_LETTER}+|[0-9]+|\L<unspaced>", regex.VERSION1, unspaced=unspaced or ["0"]
        )
        self.source_words, sources = self._occurrences(source for source, _ in pairs)
        target_words, targets = self._occurrences(target for _, target in pairs)
        together = (sources.T @ targets).tocoo()
        source_counts, target_counts = sources.sum(axis=0), targets.sum(axis=0)
        dice = 2 * together.data / (source_counts[together.row] + target_counts[together.col])
        # A word seen once or twice matches its neighbours by chance.
        strong = np.flatnonzero((dice >= _LEAST_DICE) & (together.data > 2))
        self._partner = {
            self.source_words[together.row[i]]: target_words[together.col[i]]
            for i in strong[np.argsort(dice[strong], kind="stable")]
        }
        self.share = dict(zip(self.source_words, source_counts / len(pairs), strict=True))
        """The share of sentences that hold each source word."""
        self.numerals = self._numerals([source for source, _ in pairs]) & self._partner.keys()
        """Source words that stand where digits do."""
        self.grouped_share = sum(bool(GROUPED_DIGITS.search(s)) for s, _ in pairs) / len(pairs)
        """The share of sentences that hold a number with a separator."""

    def _numerals(self, texts: Iterable[str]) -> set[str]:
        bigrams = Counter(pair for text in texts for pair in pairwise(self._word.findall(text)))
        seen, leading, after_digits = Counter[str](), Counter[str](), Counter[str]()
        for (word, after), n in bigrams.items():
            seen[after] += n
            leading[word] += n
            after_digits[after] += n * word.isdigit()
        units = {word for word, n in after_digits.items() if n > 2 and n > 0.03 * seen[word]}
        before_units = Counter[str]()
        for (word, after), n in bigrams.items():
            before_units[word] += n * (after in units)
        return {word for word, n in before_units.items() if n > 2 and n > 0.2 * leading[word]}

    def _occurrences(self, texts: Iterable[str]) -> tuple[list[str], scipy.sparse.csr_array]:
        """The distinct words, and a matrix of which text holds which."""
        numbers: dict[str, int] = {}
        columns, offsets = list[int](), [0]
        for text in texts:
            columns += {numbers.setdefault(w, len(numbers)) for w in self._word.findall(text)}
            offsets.append(len(columns))
        held = np.ones(len(columns), np.int32), columns, offsets
        return list(numbers), scipy.sparse.csr_array(held, (len(offsets) - 1, len(numbers)))

    def links(self, source: str, target: str) -> list[Link]:
        """The pair's sure links, in source order: partners, and copied numbers and rare words."""
        targets = self._single_words(target)
        links = []
        for word, match in self._single_words(source).items():
            copied = word.isdigit() or (word not in self._partner and len(word) > 3)
            partner = word if copied else self._partner.get(word)
            if partner in targets:
                links.append(Link(match, targets.pop(partner)))
        return links

    def _single_words(self, text: str) -> dict[str, regex.Match[str]]:
        found: dict[str, regex.Match[str] | None] = {}
        for match in self._word.finditer(text):
            found[match[0]] = None if match[0] in found else match
        return {word: match for word, match in found.items() if match}
