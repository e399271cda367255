"""Tells text that the rules would leave as it is, so that a short call can skip most of them."""

import enum
import itertools

import numpy as np
import tensorflow as tf

from gnmt_tf.ops.arrays import previous
from gnmt_tf.text.lexer import Tokens
from gnmt_tf.text.profile import Usage
from gnmt_tf.text.sentences import SPARE_LETTERS, table_keys, tabulated
from gnmt_tf.text.tokens import Token


class _Part(enum.IntEnum):
    """Of a plain row."""

    NONE = 0
    CAPITAL = enum.auto()
    INNER = enum.auto()
    STOP = enum.auto()
    END = enum.auto()


def _part(kind: Token, usage: Usage, length: int) -> _Part:
    emphatic = Usage.COMMON in usage and Usage.ACRONYM not in usage and length > 1
    return {
        Token.WORD: _Part.CAPITAL,
        Token.UPPER_WORD: _Part.NONE if emphatic else _Part.CAPITAL,
        Token.SPACE: _Part.INNER if length == 1 else _Part.NONE,
        **dict.fromkeys((Token.LOWER_WORD, Token.PUNCTUATION, Token.CLOSER), _Part.INNER),
        **dict.fromkeys((Token.DOT, Token.STOP), _Part.STOP),
        Token.ROW_END: _Part.END,
    }.get(kind, _Part.NONE)


def _credits(kind: Token, usage: Usage, length: int) -> tuple[int, int]:
    """Neither may sum to less than 0 over a row: it has a lower-case word, and few lone letters."""
    lower = (kind == Token.LOWER_WORD) - (_part(kind, usage, length) == _Part.STOP)
    lone = length == 1 and kind in (Token.LOWER_WORD, Token.UPPER_WORD)
    return lower, SPARE_LETTERS * (kind == Token.ROW_END) - lone


_INSIDE = (_Part.CAPITAL, _Part.INNER, _Part.STOP)
_NEXT = {
    _Part.END: (_Part.END, _Part.CAPITAL),
    _Part.CAPITAL: _INSIDE,
    _Part.INNER: _INSIDE,
    _Part.STOP: (_Part.END,),
}
_FOLLOWS = np.array([b in _NEXT.get(a, ()) for a, b in itertools.product(_Part, _Part)], np.int32)
_PARTS, _CREDITS = map(tabulated, (_part, _credits))


def is_plain(tokens: Tokens, rows: tf.Tensor) -> tf.Tensor:
    """Whether each row is empty, or one sentence of words from a capital to its only stop."""
    keys = table_keys(tokens)
    parts = tf.gather(_PARTS, keys)
    follows = tf.gather(_FOLLOWS, previous(parts, int(_Part.END)) * len(_Part) + parts)
    credits = tf.math.unsorted_segment_sum(tf.gather(_CREDITS, keys), rows, rows[-1] + 1)
    return tf.minimum(tf.reduce_min(follows) - 1, tf.reduce_min(credits)) >= 0
