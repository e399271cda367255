"""Which tokens make up sentences, and which lie between them."""

import enum
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gnmt_tf.ops.arrays import (
    count,
    earliest,
    find,
    following,
    latest,
    ones,
    positions,
    previous,
    totals,
)
from gnmt_tf.text.lexer import Tokens
from gnmt_tf.text.profile import Usage
from gnmt_tf.text.tokens import NUMBERS, WORDS, Token

_FILLERS = (Token.SPACE, Token.MARK, Token.EMOJI, Token.OPEN, Token.CLOSE)
_CLOSERS = (Token.CLOSER, Token.CLOSING_QUOTE)
_BREAKS = (Token.BREAK, Token.BRANCH, Token.ROW_END)
_LETTERS_A_WORD, SPARE_LETTERS = 8, 24
_LONGEST = 5
"""Words longer than this are all alike to the rules here."""


class Sentences(NamedTuple):
    """A sentence segmentation. Each tensor has an element for each token."""

    translated: tf.Tensor
    """It is part of a sentence that has words. Spaces and unpaired marks at the edges are not."""
    first: tf.Tensor
    """It opens such a sentence."""
    numbers: tf.Tensor
    """The same for all of a sentence's tokens, and rising."""
    inner_dots: tf.Tensor
    """It is a full stop that ends no sentence."""
    fragments: tf.Tensor
    """Its sentence follows ICU syntax, so it may be the middle of one."""


class _Role(enum.IntEnum):
    """What a token says about a sentence's end, if it is before one or after one."""

    OTHER = 0
    BREAK = enum.auto()
    LOWER = enum.auto()
    NUMBER = enum.auto()
    FUNCTION_CAPITAL = enum.auto()
    """Such as `The`, which almost surely starts a sentence."""
    COMMON_CAPITAL = enum.auto()
    CAPITAL = enum.auto()
    WIDE_STOP = enum.auto()
    STOP = enum.auto()
    ELLIPSIS = enum.auto()
    TITLE_DOT = enum.auto()
    """As in `Mr.` and `U.S.`, which a name may follow."""
    ABBREVIATION_DOT = enum.auto()
    """As in `etc.` and `a.m.`"""
    UNKNOWN_DOT = enum.auto()
    """After a word that the corpus lacks, which may be an abbreviation."""
    SHORT_DOT = enum.auto()
    """As in `fig. 4`."""


class _Gap(enum.IntFlag):
    APART = enum.auto()
    CLOSERS = enum.auto()
    EMOJI = enum.auto()


def _role(kind: Token, usage: Usage, length: int) -> _Role:
    if kind in (Token.WORD, Token.UPPER_WORD):
        if length > 1 and Usage.FUNCTION in usage and kind == Token.WORD:
            return _Role.FUNCTION_CAPITAL
        common = Usage.COMMON in usage and not usage & (Usage.ACRONYM | Usage.ABBREVIATION)
        return _Role.COMMON_CAPITAL if common else _Role.CAPITAL
    return {
        **dict.fromkeys(_BREAKS, _Role.BREAK),
        **dict.fromkeys(NUMBERS, _Role.NUMBER),
        Token.LOWER_WORD: _Role.LOWER,
        Token.WIDE_STOP: _Role.WIDE_STOP,
        Token.STOP: _Role.STOP,
        Token.ELLIPSIS: _Role.ELLIPSIS,
    }.get(kind, _Role.OTHER)


def _role_of_dot(kind: Token, usage: Usage, length: int) -> _Role:
    """By the token in front of it."""
    listed, unknown = Usage.ABBREVIATION in usage, not usage
    if kind == Token.INITIALS or (kind == Token.UPPER_WORD and (length == 1 or listed)):
        return _Role.TITLE_DOT
    if kind == Token.WORD and length > 1 and (listed or (unknown and length < _LONGEST)):
        return _Role.TITLE_DOT
    if kind == Token.TIME or (kind == Token.LOWER_WORD and listed):
        return _Role.ABBREVIATION_DOT
    if kind in WORDS and (unknown or (length <= 3 and Usage.FUNCTION not in usage)):
        return _Role.UNKNOWN_DOT if unknown else _Role.SHORT_DOT
    return _Role.STOP


def _ends_sentence(before: _Role, gap: _Gap, after: _Role) -> bool:
    capitals = (_Role.FUNCTION_CAPITAL, _Role.COMMON_CAPITAL, _Role.CAPITAL)
    if _Role.BREAK in (before, after) or before == _Role.WIDE_STOP:
        return True
    if _Gap.EMOJI in gap and after in capitals:
        return True
    if before < _Role.STOP or _Gap.APART not in gap:
        return False
    if before == _Role.ELLIPSIS or _Gap.CLOSERS in gap:
        return after != _Role.LOWER
    return {
        _Role.TITLE_DOT: after in capitals[:1],
        _Role.ABBREVIATION_DOT: after in capitals[:2],
        _Role.UNKNOWN_DOT: after not in (_Role.LOWER, _Role.NUMBER),
        _Role.SHORT_DOT: after != _Role.NUMBER,
    }.get(before, True)


_USAGES, _GAPS = 1 << len(Usage), 1 << len(_Gap)


def tabulated(fact: Callable[[Token, Usage, int], object]) -> np.ndarray:
    """A function of a token's kind, usage and length, as a table for `table_keys` to index."""
    tokens = itertools.product(Token, map(Usage, range(_USAGES)), range(_LONGEST + 1))
    return np.array([fact(*token) for token in tokens], np.int32)


def table_keys(tokens: Tokens) -> tf.Tensor:
    """Each token's place in a table from `tabulated`."""
    length = tf.minimum(tokens.spans.lengths, _LONGEST)
    return (tokens.kinds * _USAGES + tokens.usages) * (_LONGEST + 1) + length


_ROLES, _DOT_ROLES = map(tabulated, (_role, _role_of_dot))
_ENDS_SENTENCE = np.array(
    [_ends_sentence(*x) for x in itertools.product(_Role, map(_Gap, range(_GAPS)), _Role)]
)


def _openings(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
    """For each token: it can open a sentence; the first one from it that can, does."""
    keys = table_keys(tokens)
    dots = tf.gather(_DOT_ROLES, previous(keys, 0))
    roles = tf.where(tf.equal(tokens.kinds, Token.DOT), dots, tf.gather(_ROLES, keys))
    fillers, closers = tokens.are(*_FILLERS), tokens.are(*_CLOSERS)
    emoji = tf.equal(tokens.kinds, Token.EMOJI) & tf.equal(following(tokens.kinds, 0), Token.SPACE)
    core = ~fillers & ~closers
    places = find(core)
    seen = tf.gather(count(tf.stack([fillers, closers, emoji])), places, axis=1)
    between = tf.minimum(seen - tf.pad(seen, [[0, 0], [1, 0]])[:, :-1], 1)
    gaps = tf.reduce_sum(between * [[int(flag)] for flag in _Gap], axis=0)
    roles = tf.gather(roles, places)
    situations = (previous(roles, int(_Role.BREAK)) * _GAPS + gaps) * len(_Role) + roles
    return core, tf.gather(tf.gather(_ENDS_SENTENCE, situations), count(core, exclusive=True))


def split(tokens: Tokens, *, terms_are_words: bool) -> Sentences:
    """Group the tokens of a text that ends with `ROW_END`."""
    core, opens = _openings(tokens)
    numbers, solid = count(core & opens), ~tokens.are(*_FILLERS)
    starts, ends = (tf.equal(tokens.kinds, kind) for kind in (Token.OPEN, Token.CLOSE))
    # Fillers after a sentence's last solid token are outside it.
    ahead = earliest(solid)
    inside = ~tf.gather(core & opens, ahead) | solid
    words = tokens.are(*WORDS, *[Token.TERM] * terms_are_words)
    # A long run of single letters is no prose, and would cost a network many times as much.
    letters = tokens.are(Token.LOWER_WORD, Token.UPPER_WORD) & tf.equal(tokens.spans.lengths, 1)
    excess = (_LETTERS_A_WORD + 1) * ones(letters) - _LETTERS_A_WORD * ones(words)
    counted = tf.stack([ones(words), ones(starts & inside), ones(ends & inside), excess], axis=1)
    found = totals(counted, numbers) > [0, 0, 0, SPARE_LETTERS]
    wordy, unclosed, unopened, spelled_out = tf.unstack(found, 4, axis=1)
    translated = wordy & inside & ~spelled_out

    # A tag at the edge joins the sentence if its partner may be inside.
    leading = starts & ~inside & tf.gather(translated & unopened, earliest(~starts))
    translated |= leading | ends & tf.gather(translated & unclosed, latest(~ends))
    numbers += ones(leading)
    first = translated & tf.not_equal(numbers, previous(numbers, 0))
    # Every break is a sentence of its own, without words.
    branches = tf.where(tf.equal(tokens.kinds, Token.BRANCH), 1, 0)
    after_branch = tf.math.unsorted_segment_sum(branches, numbers + 1, numbers[-1] + 2)
    inner_dots = tf.equal(tokens.kinds, Token.DOT) & ~following(opens, True)
    return Sentences(translated, first, numbers, inner_dots, tf.gather(after_branch, numbers) > 0)


def whole_rows(tokens: Tokens) -> Sentences:
    """All that a row holds as one sentence, even if it has no words."""
    solid, ends = ~tokens.are(Token.SPACE, Token.BREAK), tf.equal(tokens.kinds, Token.ROW_END)
    after_end = tf.gather(ends | ~solid, latest(solid))
    translated = ~ends & (solid | ~after_end & ~tf.gather(ends, earliest(solid)))
    first = translated & previous(after_end, True)
    inner_dots = tf.equal(tokens.kinds, Token.DOT) & following(translated, False)
    return Sentences(translated, first, count(ends), inner_dots, tf.zeros_like(first))


def safe_end(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
    """How many bytes of a text that ends with `OPEN_END` can be translated without the rest.

    That is up to its last sentence or, failing that, its last space, token or character. Also
    returns whether the cut comes straight after a stop that needs no space behind it.
    """
    core, opens = _openings(tokens)
    offsets = tf.gather(tokens.chars.cuts, tokens.spans.starts)
    # A sentence is cut off with the tags that open it.
    first = tf.gather(core & opens, earliest(tf.not_equal(tokens.kinds, Token.OPEN)))
    first &= tf.not_equal(previous(tokens.kinds, 0), Token.OPEN)
    options = tf.stack(
        [
            tf.reduce_max(tf.where(first, offsets, 0)),
            tf.reduce_max(tf.where(tf.equal(tokens.kinds, Token.SPACE), offsets, 0)),
            tf.reduce_max(offsets),
            tf.reduce_max(tokens.chars.cuts),
        ]
    )
    best = tf.reduce_min(tf.where(options > 0, positions(options), 3))
    end = tf.gather(options, best)
    after_stop = previous(tf.equal(tokens.kinds, Token.WIDE_STOP), False) & core
    return end, tf.reduce_any(after_stop & tf.equal(offsets, end))
