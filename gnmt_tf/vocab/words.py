"""Vocabularies of whole words, for the `word` and `mixed` segmenters (section 4.2).

A word is a run of letters. It is looked up between two marks, so that longest match finds either
all of it or its characters; the marks themselves are never written.
"""

from collections import Counter
from collections.abc import Iterable

import regex

from gnmt_tf.vocab.scripts import SPACED_LETTER

BEGIN, END = "\x02", "\x03"
LETTER = regex.compile(f"(?V1){SPACED_LETTER}")

_UNIT = regex.compile(rf"(?V1)( ?)(?:({SPACED_LETTER}+)|([^\x00- ]))")
_LONGEST_WORD = 64


def common_words(texts: Iterable[str]) -> list[str]:
    """The marked words, and the other characters that follow a space, commonest first."""
    counts = Counter(unit for text in texts for unit in _UNIT.findall(" " + text))
    return [
        space + (BEGIN + word + END if word else other)
        for (space, word, other), _ in counts.most_common()
        if (word or space) and len(word) <= _LONGEST_WORD
    ]


def placed_letters(characters: Iterable[str]) -> list[str]:
    """The paper's <B> and <E> forms of each letter. Its plain form is <M>."""
    letters = filter(LETTER.fullmatch, characters)
    return [form for c in letters for form in (f" {BEGIN}{c}", BEGIN + c, c + END)]
