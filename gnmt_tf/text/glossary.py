"""The forms in which a glossary's terms are found, and the markup that names one in a text."""

import bisect
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_GLOSSARY_TERMS, MAX_TERM_CHARACTERS
from gnmt_tf.text.typography import INVISIBLES, clean
from gnmt_tf.vocab.scripts import SPACED_LETTER

TERM_MARKUP = "<term>", "<to>", "</term>"
ENGLISH_PLURALS = (("", "s"), ("y", "ies"), *((end, f"{end}es") for end in "sxzho"))
"""For a model that has not learned its source language's: each ending, and what replaces it."""

_LETTER = rf"[{SPACED_LETTER}\d]"
_BLANKS = r"[\t\p{Zs}]+"
# Markup that the text already has is one unit, so nothing inside it is marked again.
_UNIT = regex.compile(
    rf"(?V1)<term>[^<]*<to>[^<]*</term>|{_LETTER}+(?:[{INVISIBLES}]+{_LETTER}+)*|{_BLANKS}|.",
    regex.DOTALL,
)
_SHORTEST_INFLECTED = 3


def require_sound(glossary: Mapping[str, str]) -> None:
    """Refuse entries that markup cannot carry."""
    if len(glossary) > MAX_GLOSSARY_TERMS:
        raise UserError(f"the glossary has more than {MAX_GLOSSARY_TERMS:,} terms")
    for entry in glossary.items():
        for text in entry:
            if not 0 < len(clean(text)) <= len(text) <= MAX_TERM_CHARACTERS:
                fault = f"from 1 to {MAX_TERM_CHARACTERS} characters"
            elif text.splitlines() != [text] or any(tag in text for tag in TERM_MARKUP):
                fault = "no line break or term markup"
            else:
                continue
            raise UserError(f"glossary entry {entry[0][:40]!r}: each side must have {fault}")


def term_forms(glossary: Mapping[str, str], plurals: Sequence[Sequence[str]]) -> dict[str, str]:
    """Each term as given, in the plural, with capitals and in Title Case, with its translation."""
    require_sound(glossary)
    given = {clean(term): translation for term, translation in glossary.items()}
    inflected = {
        term.removesuffix(ending) + plural: translation
        for term, translation in given.items()
        for ending, plural in plurals
        if len(term) >= _SHORTEST_INFLECTED and term.endswith(ending) and term[-1].islower()
    }
    lower, capitalised = inflected | given, dict[str, str]()
    for term, translation in lower.items():
        title = " ".join(word[:1].upper() + word[1:] for word in term.split(" "))
        # Short terms in capitals are often other words: "us" and "US".
        forms = [term[0].upper() + term[1:], title, *[term.upper()] * (len(term) > 2)]
        capitalised |= dict.fromkeys(forms, translation)
    return capitalised | lower


class Marked(NamedTuple):
    """A text with markup round its terms."""

    text: str
    insertions: list[int]
    """Where each piece of markup ends in `text`, after a first 0."""
    inserted: list[int]
    """The length of all the markup up to there."""

    def original(self, words: slice) -> slice:
        """Where characters of `text` were before it was marked."""
        start, stop = (
            place - self.inserted[bisect.bisect(self.insertions, place) - 1]
            for place in (words.start, words.stop)
        )
        return slice(start, stop)


class TermMarker:
    """Puts markup round the terms in a text. The graph ignores it inside URLs, tags and code."""

    def __init__(self, glossary: Mapping[str, str], plurals: Sequence[Sequence[str]]) -> None:
        self._forms = {_units(form): to for form, to in term_forms(glossary, plurals).items()}
        self._beginnings = {form[:n] for form in self._forms for n in range(1, len(form) + 1)}

    def __call__(self, text: str) -> Marked:
        parts, insertions, inserted, done = list[str](), [0], [0], 0
        for start, end, translation in self._terms(text):
            opener, middle, closer = TERM_MARKUP
            for place, markup in ((start, opener), (end, middle + translation + closer)):
                parts += text[done:place], markup
                inserted.append(inserted[-1] + len(markup))
                insertions.append((done := place) + inserted[-1])
        return Marked("".join([*parts, text[done:]]), insertions, inserted)

    def _terms(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and translation of each term: the longest, from left to right."""
        found = list(_UNIT.finditer(text))
        units, start = [_cleaned(unit[0]) for unit in found], 0
        while start < len(units):
            end, longest = start + 1, 0
            while end <= len(units) and (form := tuple(units[start:end])) in self._beginnings:
                longest = end if form in self._forms else longest
                end += 1
            if longest:
                translation = self._forms[tuple(units[start:longest])]
                yield found[start].start(), found[longest - 1].end(), translation
            start = longest or start + 1


def _units(term: str) -> tuple[str, ...]:
    return tuple(map(_cleaned, _UNIT.findall(term)))


def _cleaned(unit: str) -> str:
    """Blanks become one space, but a line break nothing, so that no term runs across one."""
    if unit == " " or (unit.isalnum() and unit.isascii()):
        return unit
    return clean(unit) or " " * (unit.splitlines() == [unit])
