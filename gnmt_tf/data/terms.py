"""Rewrites that teach a network to use a glossary's term, and to inflect it.

A source word is shown with the dictionary form of its translation (Dinu et al. 2019; Bergmanis and
Pinnis 2021). The target has the term's placeholder, and then whatever ending the sentence needs.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Sequence

from gnmt_tf.data.rewriting import Rewrite
from gnmt_tf.data.word_aligner import Alignment, Phrase, WordAligner
from gnmt_tf.vocab.placeholders import (
    ERASE,
    MOST_ERASED,
    SHORTEST_STEM,
    TERM_END,
    TERM_MIDDLE,
    Kind,
)

GRAMMAR = 0.02
"""A word in a larger share of the sentences is no term, and no placeholder stands for it."""
_TERMS = {1: 70, 2: 22, 3: 8}
_PHRASE = 0.2
_ANY_FORM = 0.25
"""A term is usually the shortest form of its word. An infinitive, for one, may be longer."""
_OTHER_SOURCE = 0.25
"""The share of terms that get another source word, so only the translation tells the gender."""
_LONGEST_ENDING = 3


def content_words(aligner: WordAligner, alignment: Alignment) -> list[int]:
    """The source words that are surely linked, stand alone, and are not grammar."""
    return [
        word
        for word in alignment.sure
        if (found := alignment.source[word])[0].isalpha()
        and found.string[found.start() - 1] not in "'-"
        and aligner.shares.get(found[0].lower(), 0) < GRAMMAR
        and (translation := alignment.target[alignment.links[word]][0]).isalpha()
        and len(translation.encode()) >= SHORTEST_STEM
    ]


class TermAnnotator:
    """`plurals` are the source language's, as a `TextProfile` has them."""

    def __init__(self, aligner: WordAligner, plurals: Sequence[Sequence[str]]) -> None:
        self._aligner, self._plurals = aligner, plurals
        self._by_ending = defaultdict(list)
        for word, share in aligner.shares.items():
            if share < GRAMMAR:
                self._by_ending[word[-2:]].append(word)

    def __call__(self, rewrite: Rewrite, alignment: Alignment, chance: random.Random) -> None:
        words = content_words(self._aligner, alignment)
        [wanted] = chance.choices(list(_TERMS), list(_TERMS.values()))
        for word in chance.sample(words, min(wanted, len(words))):
            longer = word + 1 in words and chance.random() < _PHRASE
            if phrase := alignment.phrase(word, word + longer):
                self._annotate(rewrite, phrase, chance)

    def _annotate(self, rewrite: Rewrite, phrase: Phrase, chance: random.Random) -> None:
        source, written = (text[place] for text, place in zip(rewrite.pair, phrase, strict=True))
        if not all(map(str.isprintable, (source, written))):
            return
        # The capital of a first word is the sentence's, which the graph supplies.
        opens = phrase.target.start <= 1 and source != written and written[1:2].islower()
        written = written[0].lower() + written[1:] if opens else written
        term = written
        if written.isalpha() and written.islower():
            term = min(forms := self._forms(source.lower(), written), key=len)
            term = chance.choice(forms) if chance.random() < _ANY_FORM else term
        if source.islower() and source.isalpha() and chance.random() < _OTHER_SOURCE:
            source = chance.choice(self._by_ending.get(source[-2:]) or [source])
        span, stem = rewrite.span(Kind.NAME), shared_prefix(term, written)
        rewrite.replace(
            phrase,
            f"{span} {source}{TERM_MIDDLE:c} {term}{TERM_END:c}",
            span + chr(ERASE) * (len(term) - stem) + written[stem:],
        )

    def _forms(self, source: str, written: str) -> list[str]:
        """The translations of this word or its singular that have only another ending."""
        singulars = [
            source.removesuffix(plural) + ending
            for ending, plural in self._plurals
            if source.endswith(plural)
        ]
        known = (self._aligner.translations.get(word, ()) for word in [*singulars, source])
        related = [
            form
            for form in itertools.chain(*known)
            if shared_prefix(form, written)
            >= max(SHORTEST_STEM, len(form) - MOST_ERASED, len(written) - _LONGEST_ENDING)
        ]
        return [*related, written]


def shared_prefix(a: str, b: str) -> int:
    """How many characters two words start with alike."""
    return next(
        (n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )
