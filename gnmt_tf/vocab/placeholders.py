"""The symbols that stand in for protected spans while a sentence is translated.

They are the control characters U+0008 to U+001F. Clean text holds none, and every vocabulary has
them as single bytes, so no text can forge one and no segmenter needs to know about them.
"""

import enum

SENTENCE_MARK = 1
"""The byte in front of each clean sentence, and after the last."""

TERM_MIDDLE, TERM_END = 5, 6
"""A term reads as its placeholder, its own words, `TERM_MIDDLE`, its translation and `TERM_END`."""
ERASE = 7
"""Written after a term's placeholder, it takes a letter off, for another ending."""
MOST_ERASED, SHORTEST_STEM = 2, 3

SLOTS = 8
"""How many spans a sentence can hold."""

FIRST = 0x08
END = 0x20


class Kind(enum.IntEnum):
    """The part that a span plays in its sentence."""

    NUMBER = 0
    NAME = 1
    """Something that reads as a noun: a URL, a format field, a foreign word."""
    MARK = 2
    """Something that the grammar ignores: a tag or an emoji."""


def placeholder(kind: Kind, slot: int) -> str:
    """The symbol of this kind for span number `slot` of a sentence."""
    return chr(FIRST + kind * SLOTS + slot)
