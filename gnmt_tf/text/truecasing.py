"""Which words the network reads in another case than they were written in."""

import enum
from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.ops.arrays import latest, ones, previous, totals
from gnmt_tf.text.lexer import Tokens
from gnmt_tf.text.profile import Usage
from gnmt_tf.text.sentences import Sentences
from gnmt_tf.text.tokens import PLACEHOLDER_KINDS, WORDS, Token
from gnmt_tf.vocab.placeholders import Kind

_CONTENT = [*WORDS, *(token for token, kind in PLACEHOLDER_KINDS.items() if kind != Kind.MARK)]
_MINOR_LETTERS = 2


class Style(enum.IntEnum):
    """The case that a sentence's translation is written in."""

    FRAGMENT = 0
    SENTENCE = 1
    ALL_CAPS = 2


class Cases(NamedTuple):
    """Each tensor has an element for each token."""

    lowered: tf.Tensor
    raised: tf.Tensor
    """Its first letter is a capital, whatever the rest are."""
    styles: tf.Tensor


def truecase(tokens: Tokens, found: Sentences) -> Cases:
    """A sentence gets a first capital, and loses those that are only for show.

    Those are all of a sentence in capitals, and ordinary words in Title Case or in capitals.
    """
    lengths, words = tokens.spans.lengths, tokens.are(*WORDS)
    lower, upper, mixed = (
        tf.equal(tokens.kinds, kind) for kind in (Token.LOWER_WORD, Token.UPPER_WORD, Token.WORD)
    )
    content = tokens.are(*_CONTENT)
    leading = previous(tf.gather(tf.where(content, found.numbers, -1), latest(content)), -1)
    leading = tf.not_equal(leading, found.numbers)
    # A word after an abbreviation is a name, as in "Mr. Young".
    named = previous(previous(found.inner_dots, False), False)
    ordinary = tokens.used_as(Usage.COMMON) & ~named & (lengths > 1)
    major = lower & (lengths > _MINOR_LETTERS) & ~tokens.used_as(Usage.FUNCTION)
    stops = tokens.are(Token.DOT, Token.STOP) & ~found.inner_dots
    counted = [lower, major, mixed, mixed & ordinary & ~leading, stops]
    counted = tf.stack([*map(ones, counted), tf.where(upper, lengths, 0)], axis=1)
    lowers, majors, mixeds, titled, stops, capitals = tf.unstack(
        totals(counted, found.numbers), 6, axis=1
    )
    all_caps = tf.equal(lowers + mixeds, 0) & (capitals > 1)
    title = tf.equal(majors + lowers * stops, 0) & (titled > 1)
    emphatic = upper & ordinary & ~tokens.used_as(Usage.ACRONYM)
    lowered = words & (all_caps | emphatic | title & mixed & ordinary)
    styles = tf.where(all_caps, int(Style.ALL_CAPS), ones(~found.fragments))
    return Cases(lowered, leading & (lower & ~found.fragments | lowered), styles)
