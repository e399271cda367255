"""Raw bytes to clean sentences with placeholders, with everything else set aside."""

import functools
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gnmt_tf.ops.arrays import (
    Slices,
    count,
    find,
    following,
    ones,
    pool_of,
    previous,
    repeat,
    splice,
    totals,
)
from gnmt_tf.text import sentences
from gnmt_tf.text.characters import ROW_END, Trait
from gnmt_tf.text.conventions import Conventions
from gnmt_tf.text.lexer import Lexer, Tokens
from gnmt_tf.text.plain import is_plain
from gnmt_tf.text.profile import TextProfile, Usage
from gnmt_tf.text.rendering import Rendered, Renderer
from gnmt_tf.text.tokens import OPENING, PLACEHOLDER_KINDS, WORDS, Token
from gnmt_tf.text.truecasing import Cases, Style, truecase
from gnmt_tf.text.typography import FOLDS
from gnmt_tf.vocab.placeholders import SENTENCE_MARK, TERM_END, TERM_MIDDLE, placeholder

_Facts = dict[str, tf.Tensor]
_AS_IS, _LOWER, _UPPER = range(3)
_LONGEST_SHOWN = 80
"""In bytes, of a term with its translation. The network sees a longer one as a name."""
_QUOTES = {
    Token.OPENING_QUOTE: Token.LONE_OPENING_QUOTE,
    Token.CLOSING_QUOTE: Token.LONE_CLOSING_QUOTE,
}


class Spans(NamedTuple):
    """What each placeholder stands for. Neighbouring tokens of one kind make one span."""

    verbatim: Slices
    localized: Slices
    kinds: tf.Tensor
    depths: tf.Tensor
    """How many tags it opens or, if negative, closes."""


class Preprocessed(NamedTuple):
    """A text taken apart. The arrays for sentences and spans have one spare element at the end."""

    clean: tf.Tensor
    """The sentences' bytes. Each placeholder is the first of its kind."""
    pool: tf.Tensor
    """The bytes that gaps and spans are slices of."""
    gaps: Slices
    """What comes before each sentence; the spare one follows the last."""
    styles: tf.Tensor
    """For each sentence: its `Style`."""
    rows: tf.Tensor
    """For each sentence: its row."""
    spans: Spans
    invalid: tf.Tensor
    """For each row: it is not UTF-8."""
    familiarity: tf.Tensor
    """For each row: the share of its letters that are in words of the training text."""
    origins: Slices | None = None
    """If asked for: the character or span of the raw text that each byte of `clean` spells."""


class Preprocessor:
    """Splits, masks and normalises bytes, int32 [length], whose rows each end with `ROW_END`.

    With `whole_rows`, a row is one sentence of which nothing is set aside.
    """

    def __init__(
        self,
        lexer: Lexer,
        profile: TextProfile,
        conventions: Conventions,
        *,
        whole_rows: bool = False,
    ) -> None:
        self._lexer, self._whole_rows, self._annotated = lexer, whole_rows, profile.annotated
        self._render, characters = Renderer(lexer, profile, conventions), lexer.characters
        plain = [
            " " if Trait.SPACE in characters.traits(char) else FOLDS.get(char, char)
            for char in characters.examples
        ]
        spellings = [*plain, *map(str.lower, plain), *map(str.upper, plain)]
        self._characters = len(plain)

        def added(*texts: str) -> np.ndarray:
            spellings.extend(texts)
            return np.arange(len(spellings) - len(texts), len(spellings), dtype=np.int32)

        # After every character in each case come the spellings that replace whole tokens.
        self._nothing, self._space, self._mark = added("", " ", chr(SENTENCE_MARK))
        [self._mark_and_space] = added(f"{SENTENCE_MARK:c} ")
        self._term_middle, self._term_end = added(f"{TERM_MIDDLE:c} ", chr(TERM_END))
        self._replacements = np.full(len(Token), -1, np.int32)
        self._replacements[[Token.SPACE, Token.BREAK]] = self._space
        for token, kind in PLACEHOLDER_KINDS.items():
            [self._replacements[token]] = added(placeholder(kind, 0))
        self._hints = added(*(rule.hint * profile.annotated for rule in lexer.rules.listed))
        pool, self._spellings = pool_of(s.encode(errors="ignore") for s in spellings)
        self._pool = tf.constant(pool, tf.uint8)

    def __call__(self, text: tf.Tensor, *, locate: bool = False) -> Preprocessed:
        tokens = self._lexer(text)
        rows = count(tf.equal(tokens.kinds, Token.ROW_END), exclusive=True)
        facts = _row_facts(tokens, rows)
        taken_apart = functools.partial(self._taken_apart, text, tokens, rows, facts, locate)
        if locate or self._whole_rows:
            return taken_apart()
        as_it_is = functools.partial(self._as_it_is, tokens, rows, facts)
        result: Preprocessed = tf.cond(is_plain(tokens, rows), as_it_is, taken_apart)
        return result

    def _as_it_is(self, tokens: Tokens, rows: tf.Tensor, facts: _Facts) -> Preprocessed:
        """What `_taken_apart` makes of plain text, in a tenth of the ops."""
        ends = tf.equal(tokens.kinds, Token.ROW_END)
        first = previous(ends, True) & ~ends
        own = tf.where(tf.gather(ends, tokens.owners), int(self._nothing), tokens.chars.numbers)
        opens = tf.gather(first, tokens.owners) & tf.equal(tokens.places, 0)
        marks = tf.where(opens, int(self._mark_and_space), int(self._nothing))
        clean = splice(self._pool, self._spellings.take(tf.stack([marks, own], axis=1)))
        # Nothing lies between the sentences but the ends of rows.
        behind = tf.concat([tf.gather(rows, find(first)), rows[-1:] + 1], axis=0)
        zero, before = tf.constant([0]), previous(behind, 0)
        return Preprocessed(
            clean=tf.concat([tf.cast(clean, tf.int32), [SENTENCE_MARK]], axis=0),
            pool=tf.fill([rows[-1] + 1], ROW_END),
            gaps=Slices(before, behind - before),
            styles=tf.fill(tf.shape(behind), int(Style.SENTENCE)),
            rows=tf.minimum(behind, rows[-1]),
            spans=Spans(Slices(zero, zero), Slices(zero, zero), zero + Token.ROW_END, zero),
            **facts,
        )

    def _taken_apart(
        self, text: tf.Tensor, tokens: Tokens, rows: tf.Tensor, facts: _Facts, locate: bool
    ) -> Preprocessed:
        if self._whole_rows:
            found = sentences.whole_rows(tokens)
        else:
            found = sentences.split(tokens, terms_are_words=self._annotated)
        cases = truecase(tokens, found)
        tokens, quoted = self._rewritten(tokens, found, rows)
        rendered = self._render(text, tokens, quoted)
        offsets, size = rendered.verbatim.starts, rendered.localized.starts[0]

        last = following(tf.zeros_like(found.first), True)
        starts = find(found.first | last)
        closed = previous(found.translated, True) & (found.first | ~found.translated)
        gap_starts = tf.gather(offsets, find(closed))
        gap_ends = tf.gather(tf.where(last, size, offsets), starts)

        protected = tokens.are(*PLACEHOLDER_KINDS) & found.translated
        merged = protected & previous(protected, False) & ~found.first
        merged &= tf.equal(tokens.kinds, previous(tokens.kinds, -1)) & ~tokens.are(Token.TERM)
        clean, sizes = self._spell(tokens, found, cases, merged, rendered)
        result = Preprocessed(
            clean=tf.concat([tf.cast(clean, tf.int32), [SENTENCE_MARK]], axis=0),
            pool=rendered.pool,
            gaps=Slices(gap_starts, gap_ends - gap_starts),
            styles=tf.gather(cases.styles, starts),
            rows=tf.gather(rows, starts),
            spans=_spans(tokens, rendered, protected | last, merged),
            **facts,
        )
        if not locate:
            return result
        # A span is spelled at its first character, and reaches to the next one that is not its own.
        sizes, raw = tf.reduce_sum(sizes, axis=1), tokens.chars.raw
        spaces = tf.gather(tf.equal(tokens.kinds, Token.SPACE) | ~found.translated, tokens.owners)
        in_term = tf.gather(tokens.are(Token.TERM), tokens.owners) & (tokens.places > 0)
        own = find(begins := (sizes > 0) & ~in_term | spaces)
        starts = tf.gather(raw.starts, own)
        ends = tf.gather(raw.starts + raw.lengths, following(own, tf.size(sizes)) - 1)
        spellers = tf.concat([repeat(count(begins) - 1, sizes), [0]], axis=0)
        return result._replace(origins=Slices(starts, ends - starts).take(spellers))

    def _rewritten(
        self, tokens: Tokens, found: sentences.Sentences, rows: tf.Tensor
    ) -> tuple[Tokens, tf.Tensor]:
        """With the kinds that depend on the sentence, and whether each row's quotes pair up."""
        kinds = tokens.kinds
        dots = found.inner_dots & tf.equal(previous(kinds, 0), Token.TIME)
        kinds = tf.where(dots, int(Token.TIME), kinds)
        sides = tf.gather(
            [dict(zip(_QUOTES, (1, -1), strict=True)).get(x, 0) for x in Token], kinds
        )
        if not self._whole_rows:
            lone = tf.gather([int(_QUOTES.get(kind, kind)) for kind in Token], kinds)
            kinds = tf.where(tf.equal(totals(sides, found.numbers), 0), kinds, lone)
        return tokens._replace(kinds=kinds), tf.equal(totals(sides, rows), 0)

    def _spell(
        self,
        tokens: Tokens,
        found: sentences.Sentences,
        cases: Cases,
        merged: tf.Tensor,
        rendered: Rendered,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The bytes that the network reads, and how many each character has: [characters, n].

        A tag that touches a word goes in front of its space, so that the word keeps its pieces.
        """
        nothing, wanted = int(self._nothing), found.translated & ~merged
        opening, spaces = tokens.are(*OPENING), tokens.are(Token.SPACE, Token.BREAK)
        glued = tokens.are(*OPENING, Token.CLOSE) & ~following(spaces, True)
        moved = opening & found.first | glued & previous(spaces, False)
        shown = wanted & ~(spaces & following(moved, False))
        replacements = tf.where(shown, tf.gather(self._replacements, tokens.kinds), nothing)
        after = tf.where(moved, int(self._space), tf.gather(self._hints, tokens.rules))
        rest = tf.where(cases.lowered, _LOWER, _AS_IS)
        by_token = [
            tf.where(found.first, int(self._mark), nothing),
            tf.where(found.first & ~opening, int(self._space), nothing),
            tf.where(wanted, after, nothing),
            replacements,
            tf.where(cases.raised, _UPPER, rest),
            rest,
        ]
        by_char = tf.gather(tf.stack(by_token), tokens.owners, axis=1)
        first = tf.equal(tokens.places, 0)
        mark, space, after, replacement, first_case, case = tf.unstack(by_char, 6)
        own = tf.where(first, first_case, case) * self._characters + tokens.chars.numbers
        columns = tf.where(first[:, None], tf.stack([mark, space, replacement, after], 1), nothing)
        columns = tf.where(
            (replacement < 0)[:, None] & [False, False, True, False], own[:, None], columns
        )
        pieces = self._spellings.take(columns)

        def without_terms() -> tuple[tf.Tensor, tf.Tensor]:
            return splice(self._pool, pieces), pieces.lengths

        if self._whole_rows or not self._annotated:
            return without_terms()
        terms = tf.equal(tokens.kinds, Token.TERM) & wanted
        with_terms = functools.partial(self._with_terms, tokens, terms, pieces, own, rendered)
        return tf.cond(tf.reduce_any(terms), with_terms, without_terms)

    def _with_terms(
        self, tokens: Tokens, terms: tf.Tensor, pieces: Slices, own: tf.Tensor, rendered: Rendered
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """After a term's placeholder come its own letters, and its translation."""
        terms &= tokens.spans.lengths + rendered.verbatim.lengths <= _LONGEST_SHOWN
        inside, first = tf.gather(terms, tokens.owners), tf.equal(tokens.places, 0)
        last, nothing = inside & following(first, True), int(self._nothing)
        letters = [(inside & first, self._space), (inside, own), (last, self._term_middle)]
        before = self._spellings.take(tf.stack([tf.where(*x, nothing) for x in letters], axis=1))
        starts, lengths = rendered.verbatim.take(tokens.owners[:, None])
        translations = Slices(starts + len(self._pool), tf.where(last[:, None], lengths, 0))
        ends = self._spellings.take(tf.where(last, int(self._term_end), nothing)[:, None])
        columns = zip(pieces, before, translations, ends, strict=True)
        joined = Slices(*(tf.concat(x, 1) for x in columns))
        # Control bytes in a translation must not pass for placeholders.
        printable = tf.cast(tf.maximum(rendered.pool, ord(" ")), tf.uint8)
        return splice(tf.concat([self._pool, printable], axis=0), joined), joined.lengths


def _spans(tokens: Tokens, rendered: Rendered, protected: tf.Tensor, merged: tf.Tensor) -> Spans:
    firsts, lasts = (find(protected & ~x) for x in (merged, following(merged, False)))

    def joined(slices: Slices) -> Slices:
        starts = tf.gather(slices.starts, firsts)
        return Slices(starts, tf.gather(slices.starts + slices.lengths, lasts) - starts)

    kinds = tf.gather(tokens.kinds, firsts)
    signs = ones(tf.equal(kinds, Token.OPEN)) - ones(tf.equal(kinds, Token.CLOSE))
    depths = signs * (lasts - firsts + 1)
    return Spans(joined(rendered.verbatim), joined(rendered.localized), kinds, depths)


def _row_facts(tokens: Tokens, rows: tf.Tensor) -> _Facts:
    """`invalid` and `familiarity`. A word with a capital may be a name, so it counts half."""
    weights = [2 * (kind in (*WORDS, Token.FOREIGN)) - (kind == Token.WORD) for kind in Token]
    letters = tf.gather(weights, tokens.kinds) * tokens.spans.lengths
    known = tf.where(tokens.used_as(Usage.SEEN) | tokens.are(Token.INITIALS), letters, 0)
    undecoded = tf.math.unsorted_segment_sum(
        ones(tf.equal(tokens.chars.numbers, 0)), tokens.owners, tf.size(rows)
    )
    sums = tf.math.unsorted_segment_sum(
        tf.stack([letters, known, undecoded], 1), rows, rows[-1] + 1
    )
    letters, known, undecoded = tf.unstack(tf.cast(sums, tf.float32), 3, axis=1)
    return {"invalid": undecoded > 0, "familiarity": 1 - (letters - known) / tf.maximum(letters, 1)}
