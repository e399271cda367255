"""Rewrites a share of the training pairs to teach what clean sentences do not.

A model has to carry placeholders through, copy names that it has never seen, and cope with parts of
sentences and with missing capitals. Every rewrite is driven by the corpus, not by a language.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from gnmt_tf.corpus.source import Pair
from gnmt_tf.data import marks
from gnmt_tf.data.rewriting import Rewrite, numbered
from gnmt_tf.data.terms import TermAnnotator, content_words
from gnmt_tf.data.word_aligner import SPAN, Alignment, Phrase, WordAligner
from gnmt_tf.text.number_rules import OTHER
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.vocab.placeholders import Kind

# The chance of each rewrite, for a pair or word that allows it.
_MARKS = 0.08
_TERMS = 0.12
_WORD_PLACEHOLDER = 0.02
_NAME_PLACEHOLDER = 0.05
_NUMERAL_PLACEHOLDER = 0.4
_NO_HINT = 0.08
_SPLIT = 0.01
_LOWER_CASE = 0.015
_NO_FULL_STOP = 0.02
_ACRONYM = 0.05
_TWO_NAMES = 0.12
_STRAY_LETTER = 0.2
# These make up for what a small corpus lacks, and get rarer in a larger one.
_INVENTED_NAME = 0.45
_SPLIT_AT_COMMA = 0.3
_CAPITAL = 0.07
_JOINED = 0.1
_SMALL_CORPUS_BYTES, _RAREST = 15_000_000, 0.06

# A word in fewer than this share of sentences may never have been seen at the start of one.
_RARE = 5e-4
_JOINED_CHARACTERS = 100
_PART_CHARACTERS = 8
_STOP = regex.compile(r"(?r)(?<=\S.) ?\p{Sentence_Terminal}+\Z")
_NAME = regex.compile(r"(?<![\w-])\p{Lu}\p{Ll}{2,}\b")
_LOWER_CASE_WORD = regex.compile(r"(?<= )\p{Ll}{3,}\b")
_HINT = regex.compile(f"(?<={SPAN})[0-9]")


class Augmenter:
    """Maps pairs as the text rules read them to the pairs to train on.

    A text starts with its space, unless a mark is in front of that.
    """

    def __init__(self, aligner: WordAligner, profile: TextProfile, corpus_bytes: int) -> None:
        self._align, self._annotated = aligner, profile.annotated
        self._annotate = TermAnnotator(aligner, profile.plurals)
        self._words = [word for word in aligner.shares if len(word) > 3 and word.isalpha()]
        letters = Counter("".join(self._words))
        self._letters = [c for c, n in letters.items() if n > letters.total() / 1000]
        self._numerals = set(aligner.numerals)
        self._scarcity = min(max(_SMALL_CORPUS_BYTES / corpus_bytes, _RAREST), 1)

    def __call__(self, pairs: Iterable[Pair], chance: random.Random) -> Iterator[Pair]:
        held: Pair | None = None
        for pair in pairs:
            parts = [numbered(part, chance) for part in self._rewritten(pair, chance)]
            if not all(parts):
                yield pair
            elif parts != [pair] or not self._may_join(pair, chance):
                yield from filter(None, parts)
            elif held:
                yield _join(held[0], pair[0]), _join(held[1], pair[1])
                held = None
            else:
                held = pair
        if held:
            yield held

    def _may_join(self, pair: Pair, chance: random.Random) -> bool:
        short = len(pair[0]) < _JOINED_CHARACTERS and pair[0].isprintable()
        return short and chance.random() < _JOINED * self._scarcity

    def _rewritten(self, pair: Pair, chance: random.Random) -> list[Pair]:
        rewrite, draw = Rewrite(pair), chance.random()
        source = rewrite.pair[0]
        at_comma = "," in source and chance.random() < _SPLIT_AT_COMMA * self._scarcity
        if '"' in source:
            marks.mark_lone_quote(rewrite)
        if draw < _MARKS:
            alignment = self._align(rewrite.pair)
            marks.add_marks(rewrite, alignment, content_words(self._align, alignment), chance)
        elif draw < _MARKS + _TERMS and self._annotated:
            self._annotate(rewrite, self._align(rewrite.pair), chance)
            return [rewrite.edited()]
        elif draw > 1 - _WORD_PLACEHOLDER:
            self._hide_word(rewrite, self._align(rewrite.pair), chance)
        elif (at_comma or chance.random() < _SPLIT) and rewrite.edited() == rewrite.pair:
            if parts := _split(rewrite.pair, self._align(rewrite.pair), at_comma, chance):
                return parts
        elif chance.random() < _NUMERAL_PLACEHOLDER:
            self._hide_numerals(rewrite)
        self._replace_names(rewrite, chance)
        return [self._loosened(rewrite.edited(), chance)]

    def _hide_word(self, rewrite: Rewrite, alignment: Alignment, chance: random.Random) -> None:
        words = content_words(self._align, alignment)
        if words and (phrase := alignment.phrase(*[chance.choice(words)] * 2)):
            rewrite.replace(phrase, *[rewrite.span(Kind.NAME)] * 2)

    def _hide_numerals(self, rewrite: Rewrite) -> None:
        """Words such as `three`, where a corpus has few digits."""
        if self._numerals.isdisjoint(rewrite.pair[0].split()):
            return
        alignment = self._align(rewrite.pair)
        for word in alignment.sure:
            if alignment.source[word][0] in self._numerals and (x := alignment.phrase(word, word)):
                span = rewrite.span(Kind.NUMBER)
                rewrite.replace(x, span + OTHER * self._annotated, span)

    def _replace_names(self, rewrite: Rewrite, chance: random.Random) -> None:
        """A name is a word with a capital that each side has once."""
        (source, target), invented = rewrite.pair, _INVENTED_NAME * self._scarcity
        hidden = _NAME_PLACEHOLDER * self._scarcity**0.5
        for name in _NAME.finditer(source):
            if (draw := chance.random()) >= hidden + invented or not self._words:
                continue
            copy = _NAME.match(target, max(target.find(name[0]), 0))
            if copy and copy[0] == name[0] and source.count(name[0]) == target.count(name[0]) == 1:
                new = rewrite.span(Kind.NAME) if draw < hidden else self._invented_name(chance)
                rewrite.replace(Phrase(slice(*name.span()), slice(*copy.span())), new, new)

    def _invented_name(self, chance: random.Random) -> str:
        if chance.random() < _ACRONYM:
            return self._invented_word(chance)[:4].upper()
        count = 1 + (chance.random() < _TWO_NAMES)
        return " ".join(self._invented_word(chance) for _ in range(count)).title()

    def _invented_word(self, chance: random.Random) -> str:
        """One that looks like the source language and is most likely in no dictionary."""
        parts = []
        for word in chance.choices(self._words, k=chance.choice([2, 2, 3])):
            size = chance.randint(1, 4)
            start = chance.randint(0, len(word) - size)
            parts.append(word[start : start + size])
            if self._letters and chance.random() < _STRAY_LETTER:
                parts.insert(-1, chance.choice(self._letters))
        return "".join(parts)

    def _loosened(self, pair: Pair, chance: random.Random) -> Pair:
        """The pair as people type it, or as part of a message."""
        source, target = pair
        if chance.random() < _NO_HINT:
            source = _HINT.sub("", source)
        if chance.random() < _LOWER_CASE:
            source = source[:2] + source[2:].lower()
        elif chance.random() < _CAPITAL * self._scarcity**0.5:
            source = self._capitalised(source, target, chance)
        if chance.random() < _NO_FULL_STOP:
            return _STOP.sub("", source), _STOP.sub("", target)
        return source, target

    def _capitalised(self, source: str, target: str, chance: random.Random) -> str:
        """Give a rare word a capital, which changes its pieces and does not make it a name."""
        rare = [
            word
            for word in _LOWER_CASE_WORD.finditer(source)
            if self._align.shares.get(word[0], 1) < _RARE and word[0] not in target
        ]
        if not rare:
            return source
        word = chance.choice(rare)
        return source[: word.start()] + word[0].title() + source[word.end() :]


def _split(pair: Pair, alignment: Alignment, at_comma: bool, chance: random.Random) -> list[Pair]:
    """The pair cut in two at a seam, as translation cuts a long sentence."""
    source, target = pair
    seams = [
        (a, b)
        for a, b in alignment.seams()
        if min(a, len(source) - a, len(target) - b) > _PART_CHARACTERS
        and source[a] == target[b] == " "
        and (source[a - 1] == "," or not at_comma)
    ]
    if not seams:
        return []
    a, b = chance.choice(seams)
    return [(source[:a], target[:b]), (source[a:], target[b:])]


def _join(first: str, second: str) -> str:
    return first + (second.lstrip() if first[-1] in "。！？" else second)
