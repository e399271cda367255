"""Rewrites a share of the training pairs to teach what clean sentences do not.

A model has to carry placeholders through, copy names that it has never seen, and cope with
missing capitals and full stops. Every rewrite is driven by the corpus, not by a language.
"""

import random
from collections.abc import Iterable, Iterator

import regex

from gnmt_tf.corpus.spool import Pair
from gnmt_tf.text.placeholders import SLOTS, Kind, placeholder
from gnmt_tf.training.lexicon import Lexicon, Link

# The chance of each rewrite, for a pair that allows it.
_NUMBER_PLACEHOLDER = 0.8
_NUMERAL_PLACEHOLDER = 0.4
_INVENTED_NAME = 0.45
_ACRONYM = 0.05
_NAME_PLACEHOLDER = 0.08
_WORD_PLACEHOLDER = 0.03
_TAGS = 0.03
_LOOSE_MARK = 0.015
_LOWER_CASE = 0.02
_NO_FULL_STOP = 0.02
_JOINED = 0.1
_JOINED_BY_MARK = 0.1

# A word in more sentences than this share is grammar, and no placeholder stands for it.
_COMMON = 0.01
_BODY_AND_STOP = regex.compile(r"(?s)^(.+?)( ?\p{Sentence_Terminal}*)\Z")
_MARK_THEN_SPACE = regex.compile(
    f"([{placeholder(Kind.MARK, 0)}-{placeholder(Kind.MARK, SLOTS - 1)}]) "
)
_JOINED_BYTES = 100


class Augmenter:
    """Calling it on a stream of clean pairs yields the pairs to train on."""

    def __init__(self, lexicon: Lexicon, seed: int) -> None:
        self._lexicon = lexicon
        self._random = random.Random(seed)
        self._words = [w for w in lexicon.source_words if len(w) > 3 and w.isalpha()]

    def __call__(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        held: Pair | None = None
        for pair in pairs:
            rewritten = self._loosen(self._substitute(pair))
            plain = rewritten == pair and len(pair[0].encode()) < _JOINED_BYTES
            if not (plain and self._chance(_JOINED)):
                yield rewritten
            elif held is None:
                held = pair
            else:
                yield self._join(held, pair)
                held = None
        if held:
            yield held

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _substitute(self, pair: Pair) -> Pair:
        """Replace or wrap linked words, alike on both sides."""
        # Slots are drawn at random, so that the last is as well known as the first.
        slots = {kind: self._slots(kind) for kind in Kind}
        busy = self._chance(_WORD_PLACEHOLDER), self._chance(_TAGS)
        edits = []
        for link in self._lexicon.links(*pair)[: SLOTS // 2 - 1 if busy[1] else SLOTS]:
            if template := self._template(link, slots, *busy):
                edits.append((link, template))
        source, target = (
            _edit(text, [(link[side], template) for link, template in edits])
            for side, text in enumerate(pair)
        )
        if busy[1] and self._chance(0.4):
            # A mark behind a linked word moves on to open whatever follows it.
            moved = [_MARK_THEN_SPACE.subn(r" \1", text, count=1) for text in (source, target)]
            if all(count for _, count in moved):
                (source, _), (target, _) = moved
        if self._chance(_LOOSE_MARK):
            a, b = next(slots[Kind.MARK]), next(slots[Kind.MARK])
            frame = self._random.choice([rf"{a}\1{b}\2", rf"\1{a}\2", rf"\1 {a}\2"])
            return _BODY_AND_STOP.sub(frame, source), _BODY_AND_STOP.sub(frame, target)
        return source, target

    def _join(self, first: Pair, second: Pair) -> Pair:
        """Two pairs as one, sometimes with a mark in place of the stop, as an emoji can be."""
        mark = next(self._slots(Kind.MARK)) if self._chance(_JOINED_BY_MARK) else None
        source, target = (
            f"{_without_stop(a)} {mark} {b}" if mark else a + " " * (a[-1] not in "。！？") + b
            for a, b in zip(first, second, strict=True)
        )
        return source, target

    def _slots(self, kind: Kind) -> Iterator[str]:
        yield from (placeholder(kind, slot) for slot in self._random.sample(range(SLOTS), SLOTS))

    def _template(
        self, link: Link, slots: dict[Kind, Iterator[str]], hide: bool, tag: bool
    ) -> str | None:
        """What a link's words become, with {} for the word itself; None leaves them."""
        word = link.source[0]
        copied = word == link.target[0]
        if word.isdigit():
            hidden = copied and self._chance(_NUMBER_PLACEHOLDER)
            return next(slots[Kind.NUMBER]) if hidden else None
        if word in self._lexicon.numerals and self._chance(_NUMERAL_PLACEHOLDER):
            return next(slots[Kind.NUMBER])
        if tag and self._chance(0.6):
            return self._random.choice(["{0}{{}}{1}", "{0}{{}}{1}", "{0}{{}}", "{{}}{0}"]).format(
                next(slots[Kind.MARK]), next(slots[Kind.MARK])
            )
        if copied and word.istitle():
            if self._chance(_NAME_PLACEHOLDER):
                return next(slots[Kind.NAME])
            if self._words and self._chance(_INVENTED_NAME):
                name = self._invent()
                return name[:4].upper() if self._chance(_ACRONYM) else name.title()
        elif hide and self._lexicon.share.get(word, 0) < _COMMON:
            return next(slots[Kind.NAME]) if len(word) > 1 else None
        return None

    def _invent(self) -> str:
        """A word that looks like the source language and is most likely in no dictionary."""
        parts = []
        for word in self._random.choices(self._words, k=self._random.choice([2, 2, 3])):
            size = self._random.randint(1, 4)
            start = self._random.randint(0, len(word) - size)
            parts.append(word[start : start + size])
        return "".join(parts)

    def _loosen(self, pair: Pair) -> Pair:
        """Write the pair as people type."""
        source, target = pair
        if self._chance(_LOWER_CASE):
            source = source[0] + source[1:].lower()
        if self._chance(_NO_FULL_STOP):
            return _without_stop(source), _without_stop(target)
        return source, target


def _edit(text: str, edits: list[tuple[regex.Match[str], str]]) -> str:
    for match, template in sorted(edits, key=lambda edit: -edit[0].start()):
        text = text[: match.start()] + template.format(match[0]) + text[match.end() :]
    return text


def _without_stop(text: str) -> str:
    return _BODY_AND_STOP.sub(r"\1", text)
