"""Raw bytes to clean sentences with placeholders, with everything else set aside."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gnmt_tf.ops.arrays import (
    Slices,
    count,
    find,
    following,
    pool_of,
    positions,
    previous,
    repeat,
    splice,
)
from gnmt_tf.text import sentences
from gnmt_tf.text.characters import Trait
from gnmt_tf.text.lexer import Lexer, Tokens
from gnmt_tf.text.rules import Token
from gnmt_tf.text.typography import FOLDS
from gnmt_tf.vocab.placeholders import SENTENCE_MARK, Kind, placeholder

_SPAN_KINDS = {
    Token.NUMBER: Kind.NUMBER,
    Token.NAME: Kind.NAME,
    Token.KEEP: Kind.NAME,
    Token.MARK: Kind.MARK,
    Token.EMOJI: Kind.MARK,
}
_AS_IS, _LOWER, _UPPER = range(3)


class Preprocessed(NamedTuple):
    """A text taken apart. The arrays for sentences and spans have one spare element at the end."""

    clean: tf.Tensor
    """The sentences' bytes. Each placeholder is the first of its kind."""
    verbatim: tf.Tensor
    """The bytes that gaps and spans are slices of."""
    gaps: Slices
    """What comes before each sentence; the spare one follows the last."""
    all_caps: tf.Tensor
    """For each sentence: it was in capitals."""
    rows: tf.Tensor
    """For each sentence: its row."""
    spans: Slices
    """What each placeholder stands for."""
    continues: tf.Tensor
    """For each span: it is a further group of digits of the number before it."""
    invalid: tf.Tensor
    """For each row: it is not UTF-8."""
    origins: Slices | None = None
    """If asked for: the character or span of the raw text that each byte of `clean` spells."""


class Preprocessor:
    """Splits, masks and normalises bytes, int32 [length], whose rows each end with `ROW_END`."""

    def __init__(self, lexer: Lexer, *, whole_rows: bool = False) -> None:
        self._lexer, self._whole_rows = lexer, whole_rows
        characters = lexer.characters
        plain = [
            " " if Trait.SPACE in characters.traits(char) else FOLDS.get(char, char)
            for char in characters.examples
        ]
        spellings = [*plain, *map(str.lower, plain), *map(str.upper, plain)]
        # After every character in each case come the spellings that replace whole tokens.
        self._nothing, self._mark, self._space = range(len(spellings), len(spellings) + 3)
        spellings += ["", f"{SENTENCE_MARK:c} ", " "]
        self._replacements = np.full(len(Token), -1, np.int32)
        self._replacements[Token.SPACE] = self._space
        for token, kind in _SPAN_KINDS.items():
            self._replacements[token] = len(spellings)
            spellings.append(placeholder(kind, 0))
        self._pool, self._spellings = pool_of(s.encode(errors="ignore") for s in spellings)
        self._characters = len(plain)

    def __call__(self, text: tf.Tensor, *, locate: bool = False) -> Preprocessed:
        tokens = self._lexer(text)
        found = sentences.split(tokens, whole_rows=self._whole_rows)
        verbatim, offsets = self._lexer.verbatim(text, tokens)
        last = following(tf.zeros_like(found.first), True)
        rows = count(tf.equal(tokens.kinds, Token.ROW_END), exclusive=True)

        starts = find(found.first | last)
        closed = previous(found.translated, True) & (found.first | ~found.translated)
        gap_starts = tf.gather(offsets, find(closed))
        gap_ends = tf.gather(tf.where(last, tf.size(verbatim), offsets), starts)

        # Neighbours of one kind make a single span.
        repeated = tf.equal(tokens.kinds, previous(tokens.kinds, -1)) & ~found.first
        protected = tokens.are(*_SPAN_KINDS) & found.translated
        places = find((protected & ~repeated) | last)
        span_starts = tf.gather(offsets, places)
        after = following(offsets, tf.size(verbatim))
        span_ends = tf.gather(after, find((protected & ~following(repeated, False)) | last))
        numeric = tf.equal(tf.gather(tokens.kinds, places), Token.NUMBER)
        adjoining = tf.equal(span_starts, previous(span_ends, -2) + 1)

        owners = tf.cumsum(tokens.words.begins) - 1
        undecoded = tf.cast(tf.equal(tokens.characters.labels, 0), tf.int32)
        faults = tf.math.unsorted_segment_sum(undecoded, tf.gather(rows, owners), rows[-1] + 1)
        spellings = self._spell(tokens, found, protected & repeated, owners)
        reading = Preprocessed(
            clean=tf.concat([splice(self._pool, spellings), [SENTENCE_MARK]], axis=0),
            verbatim=verbatim,
            gaps=Slices(gap_starts, gap_ends - gap_starts),
            all_caps=tf.gather(found.all_caps, starts),
            rows=tf.gather(rows, starts),
            spans=Slices(span_starts, span_ends - span_starts),
            continues=numeric & previous(numeric, False) & adjoining,
            invalid=faults > 0,
        )
        if not locate:
            return reading
        # A span is spelled at its first character, and reaches to the next one that is not its own.
        sizes = tf.reduce_sum(spellings.lengths, axis=1)
        own = find((sizes > 0) | ~tf.gather(found.translated, owners))
        starts = tf.gather(tokens.characters.starts, own)
        origins = Slices(starts, following(starts, tf.size(text)) - starts)
        spellers = repeat(positions(own), tf.gather(sizes, own))
        return reading._replace(origins=origins.take(tf.concat([spellers, [0]], axis=0)))

    def _spell(
        self, tokens: Tokens, found: sentences.Sentences, merged: tf.Tensor, owners: tf.Tensor
    ) -> Slices:
        """Each character's mark and spelling, with a capital at the start of a sentence only."""
        replacements = tf.gather(self._replacements, tokens.kinds)
        replacements = tf.where(found.translated & ~merged, replacements, self._nothing)
        cases = tf.where(found.all_caps, _LOWER, _AS_IS)
        quoted = previous(found.first & tf.equal(tokens.kinds, Token.PUNCTUATION), False)
        raised = (found.first | quoted) & tokens.are(Token.LOWER_WORD, Token.UPPER_WORD)

        by_token = [
            replacements,
            cases,
            tf.where(raised, _UPPER, cases),
            tf.cast(found.first, tf.int32),
        ]
        replacement, case, first_case, first = tf.unstack(
            tf.gather(tf.stack(by_token), owners, axis=1), 4
        )
        begins = tokens.words.begins > 0
        own = tf.where(begins, first_case, case) * self._characters + tokens.characters.labels
        spelled = tf.where(replacement < 0, own, tf.where(begins, replacement, self._nothing))
        marks = tf.where(first * tokens.words.begins > 0, self._mark, self._nothing)
        return self._spellings.take(tf.stack([marks, spelled], axis=1))
