"""The text that the network does not translate, as it comes back: as it was, and localised."""

from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.ops.arrays import Slices, among, pool_of, previous, splice
from gnmt_tf.text.conventions import Conventions
from gnmt_tf.text.lexer import Lexer, Tokens
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.text.rules import KEEP_CLOSE, KEEP_OPEN
from gnmt_tf.text.tokens import Token

_LONE_QUOTES = (Token.LONE_OPENING_QUOTE, Token.LONE_CLOSING_QUOTE)
_HOUR_CHARACTERS = 5


class Rendered(NamedTuple):
    """Both forms of a text, one after the other."""

    pool: tf.Tensor
    verbatim: Slices
    """For each token. Marked spans lose their marks, and terms become their translations."""
    localized: Slices
    """The same, with numbers, times and lone quotation marks in the target's convention."""


class Renderer:
    """Spells each character of a text in both forms."""

    def __init__(self, lexer: Lexer, profile: TextProfile, conventions: Conventions) -> None:
        characters, self._glossary = lexer.characters, lexer.glossary_pool
        (group, point), ours = conventions.source_separators, conventions.target_separators
        separators = dict.fromkeys(" \xa0\u2009\u202f" * group.isspace() or group, ours[0])
        separators = separators | {point: ours[1]} if (group, point) != ours else {}
        # Each table gives a place in `spellings`, whose first stands for the character itself.
        spellings = ["", *ours, *profile.quotes, *(rule.hours for rule in lexer.rules.listed)]
        self._pool, self._spellings = pool_of(map(str.encode, spellings))
        self._separators = [spellings.index(separators.get(x, "")) for x in characters.examples]
        self._hours = [spellings.index(rule.hours) for rule in lexer.rules.listed]
        quotes = dict(zip(_LONE_QUOTES, profile.quotes, strict=False))
        self._quotes = [spellings.index(quotes.get(kind, "")) for kind in Token]
        self._size = len(characters.examples)
        self._colons = list(map(characters.number, ":."))
        self._digits = list(map(characters.number, "0123456789"))

    def __call__(self, text: tf.Tensor, tokens: Tokens, quoted: tf.Tensor) -> Rendered:
        """`quoted` says which tokens are in a row whose quotation marks pair up."""
        chars, places, first = tokens.chars, tokens.places, tf.equal(tokens.places, 0)
        # In "9 to 11 pm", a 23 would turn the 9 into morning.
        hours = tokens.are(Token.NUMBER) & (tokens.spans.lengths <= 2)
        hours |= tokens.are(Token.DIGITS) & (tokens.spans.lengths <= _HOUR_CHARACTERS)
        ranged = tf.concat([[False] * 4, hours], axis=0)[:-4]
        # The full stop of "a.m." is a second token of the same time.
        ranged = tf.where(
            tf.equal(previous(tokens.kinds, 0), Token.TIME), previous(ranged, False), ranged
        )
        timed = tf.equal(tokens.kinds, Token.TIME) & ~ranged
        quotes = tf.where(quoted, tf.gather(self._quotes, tokens.kinds), 0)
        opening = tf.where(timed, tf.gather(self._hours, tokens.rules), quotes)
        by_token = [tokens.kinds, tokens.spans.lengths, opening, tf.cast(timed, tf.int32) + quotes]
        kinds, lengths, opening, replaced = tf.unstack(
            tf.gather(tf.stack(by_token), tokens.owners, axis=1), 4
        )

        marks = (places < len(KEEP_OPEN)) | (places >= lengths - len(KEEP_CLOSE))
        term = tf.equal(kinds, Token.TERM)
        starts = tf.where(term, chars.translations.starts, chars.raw.starts)
        sizes = tf.where(term, chars.translations.lengths, chars.raw.lengths)
        sizes = tf.where(tf.equal(kinds, Token.KEEP) & marks | term & ~first, 0, sizes)

        colons = among(chars.numbers, self._colons, self._size) & (places > 0)
        minutes = previous(colons | previous(colons, False), False)
        minutes &= among(chars.numbers, self._digits, self._size) & ~first
        separators = tf.where(
            tf.equal(kinds, Token.NUMBER), tf.gather(self._separators, chars.numbers), 0
        )
        # The space in "45 m²" separates no thousands.
        before_digit = tf.concat([among(chars.numbers, self._digits, self._size)[1:], [False]], 0)
        spelled = tf.where(first & (opening > 0), opening, tf.where(before_digit, separators, 0))
        new = self._spellings.take(spelled)
        offset = tf.size(text) + len(self._glossary)
        local_starts = tf.where(spelled > 0, new.starts + offset, starts)
        local_sizes = tf.where((spelled > 0) | (replaced > 0) & ~minutes, new.lengths, sizes)

        both = Slices(tf.stack([starts, local_starts]), tf.stack([sizes, local_sizes]))
        pool = splice(tf.concat([text, self._glossary, self._pool], axis=0), both)
        ends = tf.reshape(tf.cumsum(tf.reshape(both.lengths, [-1])), [2, -1])
        last = tokens.spans.starts + tokens.spans.lengths - 1
        offsets = tf.gather(ends - both.lengths, tokens.spans.starts, axis=1)
        extents = tf.gather(ends, last, axis=1) - offsets
        return Rendered(pool, *map(Slices, tf.unstack(offsets, 2), tf.unstack(extents, 2)))
