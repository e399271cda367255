"""A pair whose spans are being added to, before they get their numbers."""

import random
from collections.abc import Iterable

import regex

from gnmt_tf.corpus.source import Pair
from gnmt_tf.data.word_aligner import SPAN, Phrase
from gnmt_tf.vocab.placeholders import END, FIRST, SLOTS, Kind, placeholder

_IDS = 64
# Python takes some of the placeholders for spaces and line breaks, but no surrogate.
_TO_SURROGATES = {
    code: 0xD800 + (code - FIRST) // SLOTS * _IDS + (code - FIRST) % SLOTS
    for code in range(FIRST, END)
}
_SPAN, _PLACEHOLDER = regex.compile(SPAN), regex.compile(f"[{FIRST:c}-{END - 1:c}]")
_OUT_OF_ORDER = 0.3
"""The share of pairs whose numbering starts anywhere, so that the last slot is known too."""


class Rewrite:
    """Edits to both sides of a pair, by places in the texts as they were before any."""

    def __init__(self, pair: Pair) -> None:
        if _PLACEHOLDER.search(pair[0]):
            pair = pair[0].translate(_TO_SURROGATES), pair[1].translate(_TO_SURROGATES)
        self.pair, self._next = pair, SLOTS
        self._edits: tuple[list[tuple[int, int, str]], ...] = ([], [])

    def span(self, kind: Kind) -> str:
        """The symbol of a new span."""
        self._next += 1
        return chr(0xD800 + kind * _IDS + self._next % _IDS)

    def replace(self, phrase: Phrase, source: str, target: str) -> None:
        """Unless another edit touches the phrase. An empty one is a place to insert at."""
        if not any(
            start < place.stop and place.start < stop
            for edits, place in zip(self._edits, phrase, strict=True)
            for start, stop, _ in edits
        ):
            for edits, place, new in zip(self._edits, phrase, (source, target), strict=True):
                edits.append((place.start, place.stop, new))

    def insert(self, places: Iterable[int], text: str) -> None:
        """At a place in the source and one in the target, after what was inserted there before."""
        self.replace(Phrase(*(slice(place, place) for place in places)), text, text)

    def edited(self) -> Pair:
        """The two texts."""
        source, target = map(_edited, self.pair, self._edits)
        return source, target


def numbered(pair: Pair, chance: random.Random) -> Pair | None:
    """With placeholders in the source's order, as translation has them. None if they do not fit."""
    ours = [ord(span) % _IDS for span in _SPAN.findall(pair[0])]
    theirs = [ord(span) % _IDS for span in _SPAN.findall(pair[1])]
    if len(ours) > SLOTS or sorted(ours) != sorted(theirs):
        return None
    if not ours:
        return pair
    first = chance.randrange(SLOTS) if chance.random() < _OUT_OF_ORDER else 0

    def spelled(span: regex.Match[str]) -> str:
        kind, number = divmod(ord(span[0]) - 0xD800, _IDS)
        return placeholder(Kind(kind), (first + ours.index(number)) % SLOTS)

    return _SPAN.sub(spelled, pair[0]), _SPAN.sub(spelled, pair[1])


def _edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    for start, stop, new in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        text = text[:start] + new + text[stop:]
    return text
