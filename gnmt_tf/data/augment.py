"""Rewrites a share of the training pairs to teach what clean sentences do not.

A model has to carry placeholders through, copy names that it has never seen, and cope with parts of
sentences and with missing capitals. Every rewrite is driven by the corpus, not by a language.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from gnmt_tf.corpus.spool import Pair
from gnmt_tf.data.word_aligner import GROUPED_DIGITS, Link, WordAligner
from gnmt_tf.vocab.placeholders import SLOTS, Kind, placeholder

# The chance of each rewrite, for a pair or word that allows it.
_NUMBER_PLACEHOLDER = 0.8
_NUMERAL_PLACEHOLDER = 0.4
_INVENTED_NAME = 0.45
_ACRONYM = 0.05
_TWO_NAMES = 0.12
_STRAY_LETTER = 0.2
_NAME_PLACEHOLDER = 0.08
_WORD_PLACEHOLDER = 0.03
_MARKS = 0.06
_MARKED_WORD = 0.03
_SPLIT = 0.02
_SPLIT_AT_COMMA = 0.3
_LOWER_CASE = 0.02
_CAPITAL = 0.07
_NO_FULL_STOP = 0.02
_JOINED = 0.1

# A word in more sentences than this share is grammar, and no placeholder stands for it.
_COMMON = 0.01
# A word in fewer than this share may never have been seen at the start of a sentence.
_RARE = 5e-4
# Pairs with numbers such as 1,000 are repeated towards this share, to show their separators.
_GROUPED_SHARE, _MOST_REPEATS = 0.01, 6
_JOINED_BYTES = 100
_PART_CHARACTERS = 8
_BODY_AND_STOP = regex.compile(r"(?s)^(.+?)( ?\p{Sentence_Terminal}*)\Z")
_BOUND = regex.compile(r"['-]\w")
_FREE_WORD = regex.compile(r"(?<!\w-)\w++(?!['-]\w)")
_LOWER_CASE_WORD = regex.compile(r"(?<= )\p{Ll}{3,}\b")
_SPACING = regex.compile(r"[,，]? ?")

Seam = tuple[int, int]
"""A place in the source and the same place in the target."""


class Augmenter:
    """Data augmentation: maps a stream of clean pairs to the pairs to train on."""

    def __init__(self, aligner: WordAligner, seed: int) -> None:
        self._aligner = aligner
        self._random = random.Random(seed)
        self._words = [w for w in aligner.source_words if len(w) > 3 and w.isalpha()]
        letters = Counter("".join(self._words).lower())
        self._letters = [c for c, n in letters.items() if n > letters.total() / 1000]
        scarcity = _GROUPED_SHARE / max(aligner.grouped_share, _GROUPED_SHARE / _MOST_REPEATS)
        self._repeats = max(round(scarcity), 1)

    def __call__(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        held: Pair | None = None
        for pair in pairs:
            links = self._aligner.links(*pair)
            if self._chance(_MARKS):
                yield self._mark(pair, links)
            elif self._chance(_MARKED_WORD) and (marked := self._mark_word(links)):
                yield marked
            elif parts := self._split(pair, links):
                yield from parts
            elif GROUPED_DIGITS.search(pair[0]):
                yield from (self._substitute(pair, links) for _ in range(self._repeats))
            elif (rewritten := self._loosen(self._substitute(pair, links))) != pair:
                yield rewritten
            elif len(pair[0].encode()) > _JOINED_BYTES or not self._chance(_JOINED):
                yield pair
            elif held is None:
                held = pair
            else:
                yield _join(held[0], pair[0]), _join(held[1], pair[1])
                held = None
        if held:
            yield held

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _slots(self, kind: Kind) -> Iterator[str]:
        """Placeholders in random order, so that the last is as well known as the first."""
        yield from (placeholder(kind, slot) for slot in self._random.sample(range(SLOTS), SLOTS))

    def _substitute(self, pair: Pair, links: list[Link]) -> Pair:
        """Replace linked words, alike on both sides."""
        slots = {kind: self._slots(kind) for kind in Kind}
        hide = self._chance(_WORD_PLACEHOLDER)
        edits = [
            (link, new) for link in links[:SLOTS] if (new := self._stand_in(link, slots, hide))
        ]
        source, target = (
            _edit(text, [(link[side].start(), link[side].end(), new) for link, new in edits])
            for side, text in enumerate(pair)
        )
        return source, target

    def _stand_in(self, link: Link, slots: dict[Kind, Iterator[str]], hide: bool) -> str | None:
        word = link.source[0]
        copied = word == link.target[0]
        if word.isdigit():
            hidden = copied and self._chance(_NUMBER_PLACEHOLDER)
            return next(slots[Kind.NUMBER]) if hidden else None
        if word in self._aligner.numerals and self._chance(_NUMERAL_PLACEHOLDER):
            return next(slots[Kind.NUMBER])
        if copied and word.istitle():
            if self._chance(_NAME_PLACEHOLDER):
                return next(slots[Kind.NAME])
            if self._words and self._chance(_INVENTED_NAME):
                if self._chance(_ACRONYM):
                    return self._invent()[:4].upper()
                return " ".join(self._invent() for _ in range(1 + self._chance(_TWO_NAMES))).title()
        elif hide and len(word) > 1 and self._aligner.share.get(word, 0) < _COMMON:
            return next(slots[Kind.NAME])
        return None

    def _invent(self) -> str:
        """A word that looks like the source language and is most likely in no dictionary."""
        parts = []
        for word in self._random.choices(self._words, k=self._random.choice([2, 2, 3])):
            size = self._random.randint(1, 4)
            start = self._random.randint(0, len(word) - size)
            parts.append(word[start : start + size])
            if self._letters and self._chance(_STRAY_LETTER):
                parts.insert(-1, self._random.choice(self._letters))
        return "".join(parts)

    def _mark(self, pair: Pair, links: list[Link]) -> Pair:
        """Put marks at seams: in front of a word, behind one, or on their own."""
        end = len(_without_stop(pair[0])), len(_without_stop(pair[1]))
        seams = sorted({*_seams(pair, links), end})
        chosen = sorted(
            self._random.sample(seams, min(self._random.choice([1, 2, 2, 2, 3]), len(seams)))
        )
        edits: tuple[list[tuple[int, int, str]], ...] = ([], [])
        for number, (seam, mark) in enumerate(zip(chosen, self._slots(Kind.MARK), strict=False)):
            opening = seam != end and self._chance(0.15 if number % 2 else 0.75)
            alone = not opening and self._chance(0.2)
            for side, place in enumerate(_past_spacing(pair, seam) if opening else seam):
                edits[side].append((place, place, " " * alone + mark))
        return _edit(pair[0], edits[0]), _edit(pair[1], edits[1])

    def _mark_word(self, links: list[Link]) -> Pair | None:
        """Put marks round a word, wherever its translation has moved to."""
        free = [
            link
            for link in links
            if self._aligner.share.get(link.source[0], 0) < _COMMON
            and all(_FREE_WORD.match(word.string, word.start()) for word in link)
        ]
        if not free:
            return None
        opening, closing, *_ = self._slots(Kind.MARK)
        source, target = (
            _edit(word.string, [(*word.span(), opening + word[0] + closing)])
            for word in self._random.choice(free)
        )
        return source, target

    def _split(self, pair: Pair, links: list[Link]) -> list[Pair]:
        """Maybe cut the pair in two at a seam, as translation cuts a long sentence."""
        anywhere = self._chance(_SPLIT)
        if not (anywhere or ("," in pair[0] and self._chance(_SPLIT_AT_COMMA))):
            return []
        (source, target), cuts = pair, []
        for seam in _seams(pair, links):
            a, b = _past_spacing(pair, seam)
            at_comma = source[seam[0] :].startswith(",")
            if (anywhere or at_comma) and min(
                a, len(source) - a, len(target) - b
            ) > _PART_CHARACTERS:
                cuts.append([(source[:a].rstrip(), target[:b].rstrip()), (source[a:], target[b:])])
        return self._random.choice(cuts) if cuts else []

    def _loosen(self, pair: Pair) -> Pair:
        """Write the pair as people type."""
        source, target = pair
        if self._chance(_LOWER_CASE):
            source = source[0] + source[1:].lower()
        elif self._chance(_CAPITAL):
            source = self._capitalise(source, target)
        if self._chance(_NO_FULL_STOP):
            return _without_stop(source), _without_stop(target)
        return source, target

    def _capitalise(self, source: str, target: str) -> str:
        """Give a rare word a capital, which changes its pieces and does not make it a name."""
        rare = [
            word
            for word in _LOWER_CASE_WORD.finditer(source)
            if self._aligner.share.get(word[0], 1) < _RARE and word[0] not in target
        ]
        chosen = self._random.sample(rare, min(len(rare), 1))
        return _edit(source, [(*word.span(), word[0].title()) for word in chosen])


def _seams(pair: Pair, links: list[Link]) -> Iterator[Seam]:
    """The ends of linked words that have the same links before them on both sides."""
    reach = 0
    for number, link in enumerate(links, start=1):
        reach = max(reach, link.target.end())
        # "don" and "est" may be linked words, but "don't" and "est-ce" have no seam inside.
        bound = _BOUND.match(pair[0], link.source.end()) or _BOUND.match(pair[1], reach)
        if not bound and all(later.target.start() >= reach for later in links[number:]):
            yield link.source.end(), reach


def _past_spacing(pair: Pair, seam: Seam) -> Seam:
    """Where the next word starts."""
    source, target = (
        spacing.end() if (spacing := _SPACING.match(text, place)) else place
        for text, place in zip(pair, seam, strict=True)
    )
    return source, target


def _edit(text: str, edits: list[tuple[int, int, str]]) -> str:
    for start, end, new in sorted(edits, key=lambda edit: edit[0])[::-1]:
        text = text[:start] + new + text[end:]
    return text


def _join(first: str, second: str) -> str:
    return first + " " * (first[-1] not in "。！？") + second


def _without_stop(text: str) -> str:
    return _BODY_AND_STOP.sub(r"\1", text)
