"""Which tokens make up sentences, and which lie between them."""

import itertools
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gnmt_tf.ops.arrays import count, find, following, positions, previous
from gnmt_tf.text.lexer import Tokens
from gnmt_tf.text.rules import Token

_WORDS = (Token.LOWER_WORD, Token.UPPER_WORD, Token.WORD)
_FILLERS = (Token.SPACE, Token.BREAK, Token.MARK, Token.EMOJI)


class Sentences(NamedTuple):
    """A sentence segmentation, as three masks over the tokens."""

    translated: tf.Tensor
    """It is part of a sentence that has words. Spaces and marks at the edges are not."""
    first: tf.Tensor
    """It opens such a sentence."""
    all_caps: tf.Tensor
    """Its sentence is all in capitals."""


def _ends_sentence(before: Token, apart: bool, after: Token) -> bool:
    if before in (Token.WIDE_STOP, Token.ROW_END) or after == Token.ROW_END:
        return True
    if before == Token.WEAK_STOP:
        return apart and after != Token.LOWER_WORD
    return apart and before == Token.STOP


def _breaks(filler: Token, second: Token, third: Token) -> bool:
    capital_follows = second == Token.SPACE and third in (Token.WORD, Token.UPPER_WORD)
    return filler == Token.BREAK or (filler == Token.EMOJI and capital_follows)


_BREAKS = np.array([_breaks(*kinds) for kinds in itertools.product(Token, repeat=3)])
_ENDS_SENTENCE = np.array(
    [_ends_sentence(a, apart, b) for a in Token for apart in (False, True) for b in Token]
)


def openings(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
    """For each token: it is solid (no filler); the first solid one from it opens a sentence."""
    solid = ~tokens.are(*_FILLERS)
    places = find(solid)
    kinds = tf.gather(tokens.kinds, places)
    ahead = following(tokens.kinds, 0)
    nearby = (tokens.kinds * len(Token) + ahead) * len(Token) + following(ahead, 0)
    breaks = tf.gather(count(tf.gather(_BREAKS, nearby)), places)
    apart = tf.minimum(places - previous(places, 0) - 1, 1)
    situation = (previous(kinds, int(Token.ROW_END)) * 2 + tf.maximum(apart, 0)) * len(
        Token
    ) + kinds
    opens = tf.gather(_ENDS_SENTENCE, situation) | (breaks > previous(breaks, 0))
    return solid, tf.gather(opens, count(solid, exclusive=True))


def _row_openings(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
    solid = ~tokens.are(Token.SPACE, Token.BREAK)
    ends = tf.equal(tf.gather(tokens.kinds, find(solid)), Token.ROW_END)
    return solid, tf.gather(ends | previous(ends, True), count(solid, exclusive=True))


def split(tokens: Tokens, *, whole_rows: bool = False) -> Sentences:
    """Group the tokens of a text that ends with `ROW_END`.

    With `whole_rows`, all that a row holds is one sentence, even if it has no words.
    """
    solid, opens = (_row_openings if whole_rows else openings)(tokens)
    first = solid & opens
    numbers = count(first)

    def total(values: tf.Tensor) -> tf.Tensor:
        sums = tf.math.unsorted_segment_sum(values, numbers, tf.size(numbers) + 1)
        return tf.gather(sums, numbers)

    lengths = following(tokens.words.starts, 0) - tokens.words.starts
    letters = total(tf.where(tokens.are(*_WORDS), lengths, 0))
    capitals = total(tf.where(tf.equal(tokens.kinds, Token.UPPER_WORD), lengths, 0))
    wanted = tf.not_equal(tokens.kinds, Token.ROW_END) if whole_rows else letters > 0
    translated = wanted & (solid | ~opens)
    return Sentences(translated, first & translated, tf.equal(letters, capitals) & (capitals > 1))


def safe_end(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
    """How many bytes of a text that ends with `OPEN_END` can be translated without the rest.

    That is up to its last sentence or, failing that, its last space, token or character. Also
    returns whether the cut comes straight after a stop that needs no space behind it.
    """
    solid, opens = openings(tokens)
    offsets = tokens.offsets()
    spaces = tf.equal(tokens.kinds, Token.SPACE)
    options = tf.stack(
        [
            tf.reduce_max(tf.where(solid & opens, offsets, 0)),
            tf.reduce_max(tf.where(spaces, offsets, 0)),
            tf.reduce_max(offsets),
            tf.reduce_max(tokens.characters.starts),
        ]
    )
    best = tf.reduce_min(tf.where(options > 0, positions(options), 3))
    end = tf.gather(options, best)
    after_stop = previous(tf.equal(tokens.kinds, Token.WIDE_STOP), False) & solid
    return end, tf.reduce_any(after_stop & tf.equal(offsets, end))
