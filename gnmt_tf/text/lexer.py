"""Bytes to characters to tokens, in the graph."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gnmt_tf.formats.limits import MAX_TERM_CHARACTERS
from gnmt_tf.ops import scanner
from gnmt_tf.ops.arrays import (
    Slices,
    among,
    find,
    following,
    latest,
    pool_of,
    positions,
    previous,
)
from gnmt_tf.ops.automaton import Automaton
from gnmt_tf.ops.scanner import LABELS, SHORT_MATCH
from gnmt_tf.ops.transitions import DoubleArray
from gnmt_tf.text import rules
from gnmt_tf.text.characters import OPEN_END, ROW_END_CHAR, TERM_TAGS, Characters, Trait
from gnmt_tf.text.conventions import Conventions
from gnmt_tf.text.glossary import term_forms
from gnmt_tf.text.lexicon import Lexicon
from gnmt_tf.text.profile import TextProfile, Usage
from gnmt_tf.text.tokens import WORDS, Token
from gnmt_tf.text.typography import FOLDS, INVISIBLES

_rules = functools.lru_cache(maxsize=4)(rules.Rules)
"""Sources and pairs are read by the same table wherever they can be, so an export holds it once."""


class Chars(NamedTuple):
    """A text's characters, without invisible ones and the markup of terms."""

    numbers: tf.Tensor
    raw: Slices
    """Each one's bytes, with those of any invisible characters after it."""
    cuts: tf.Tensor
    """Where the text can be cut in front of it: before its markup, if it has any."""
    term_lengths: tf.Tensor
    """Of the term that starts with it, in characters, or else 0."""
    translations: Slices
    """That term's translation, in the text followed by `Lexer.glossary_pool`."""


class Tokens(NamedTuple):
    """A text's bytes cut into characters, and its characters into tokens."""

    chars: Chars
    owners: tf.Tensor
    """For each character: its token."""
    places: tf.Tensor
    """For each character: its place in that."""
    spans: Slices
    """Each token's characters."""
    rules: tf.Tensor
    """The place in `Rules.listed` of each token's rule."""
    kinds: tf.Tensor
    usages: tf.Tensor

    def are(self, *kinds: Token) -> tf.Tensor:
        """Whether each token is of one of these kinds."""
        return among(self.kinds, kinds, len(Token))

    def used_as(self, usage: Usage) -> tf.Tensor:
        """Whether each token is a word with any of these usages."""
        return tf.gather(np.arange(1 << len(Usage)) & usage > 0, self.usages)


class Lexer:
    """Applies the rules and a glossary to text that ends with `ROW_END` or `OPEN_END`."""

    def __init__(
        self, profile: TextProfile, conventions: Conventions, glossary: Mapping[str, str]
    ) -> None:
        forms = term_forms(glossary, profile.plurals)
        endings = tuple(profile.number_endings)
        named = rules.named_characters(conventions, endings)
        known = "".join([profile.alphabet, " ", *endings])
        self.characters = characters = Characters(known, "".join([*forms, named]))
        self._character_table = DoubleArray(automaton := characters.automaton(), OPEN_END + 1)
        self._single_bytes = np.zeros(OPEN_END + 1, np.int32)
        for byte, state in automaton.edges[0].items():
            if not any(after < 128 for after in automaton.edges[state]):
                self._single_bytes[byte] = max(automaton.labels[state], 0)
        self.rules = _rules(tuple((x, characters.traits(x)) for x in named), conventions, endings)
        self._entries = self.rules.entries(characters)
        self._lexicon = Lexicon(profile.words, characters)

        translations = {text: index for index, text in enumerate(dict.fromkeys(forms.values()))}
        self.glossary_pool, self._translations = pool_of(map(str.encode, ["", *translations]))
        terms = Automaton()
        for form, translation in forms.items():
            terms.add_word(map(characters.number, form), 1 + translations[translation])
        self._term_table = DoubleArray(terms, len(characters.examples)) if forms else None

    def __call__(self, text: tf.Tensor) -> Tokens:
        chars = self._with_glossary(self._read(text), tf.size(text))
        listed, numbers = self.rules.listed, chars.numbers
        before = previous(numbers, self.characters.number(ROW_END_CHAR))
        symbols, starts, free, opens = self._entries
        far = (tf.gather(free, before) + tf.gather(opens, numbers)) // 2
        matches = scanner.longest_matches(
            self.rules.table, tf.gather(symbols, numbers), tf.gather(starts, before), far
        )
        labels = matches % LABELS
        own = tf.gather([rule.length for rule in listed], labels)
        lengths = tf.where(own > 0, own, matches // LABELS + own)
        # A term loses only to something longer, such as a URL.
        labels = tf.where(chars.term_lengths < lengths, labels, self.rules.label(Token.TERM))
        begins = scanner.chain(tf.maximum(lengths, chars.term_lengths))
        starts, owners = find(begins > 0), tf.cumsum(begins) - 1
        places = positions(owners) - tf.gather(starts, owners)
        sizes, labels = following(starts, tf.size(numbers)) - starts, tf.gather(labels, starts)
        # No language has such a word, and a network would only stutter over it.
        letters = tf.gather([int(rule.kind in WORDS) for rule in listed], labels) * sizes
        endless = tf.minimum(letters * SHORT_MATCH, letters + previous(letters, 0)) >= SHORT_MATCH
        labels = tf.where(endless, self.rules.label(Token.FOREIGN), labels)
        return Tokens(
            chars,
            owners,
            places,
            Slices(starts, sizes),
            labels,
            tf.gather([int(rule.kind) for rule in listed], labels),
            self._lexicon(numbers, places, owners),
        )

    def _having(self, numbers: tf.Tensor, traits: Trait) -> tf.Tensor:
        characters = self.characters
        return tf.gather(
            [bool(characters.traits(x) & traits) for x in characters.examples], numbers
        )

    def _among(self, numbers: tf.Tensor, chars: str) -> tf.Tensor:
        return among(numbers, map(self.characters.number, chars), len(self.characters.examples))

    def _read(self, text: tf.Tensor) -> Chars:
        """Bytes that are all characters by themselves, as most of ASCII's are, need no walk."""
        alone = tf.gather(self._single_bytes, text)
        starts, nothing = positions(text), tf.zeros_like(text)
        chars = Chars(alone, Slices(starts, nothing + 1), starts, nothing, Slices(nothing, nothing))
        return tf.cond(tf.reduce_min(alone) > 0, lambda: chars, lambda: self._decode(text))

    def _decode(self, text: tf.Tensor) -> Chars:
        matches = scanner.longest_matches(self._character_table, text, stride=4)
        starts, numbers, _ = scanner.cut(matches)
        nothing = tf.zeros_like(starts)
        raw = Slices(starts, following(starts, tf.size(text)) - starts)
        chars = Chars(numbers, raw, starts, nothing, Slices(nothing, nothing))
        hidden = tf.reduce_any(self._among(numbers, INVISIBLES + TERM_TAGS[1]))
        return tf.cond(hidden, lambda: self._visible(chars), lambda: chars)

    def _visible(self, chars: Chars) -> Chars:
        """Take out invisible characters that follow a letter, and well-formed markup."""
        numbers, (starts, sizes), size = chars.numbers, chars.raw, tf.size(chars.numbers)
        # Markup holds no row's end, line break or byte that is not UTF-8.
        opener, middle, closer = map(self.characters.number, TERM_TAGS)
        marks = find((numbers <= closer) | self._having(numbers, Trait.LINE_BREAK))
        tags, ahead = tf.gather(numbers, marks), following(marks, 0)
        last = following(ahead, 0)
        whole = tf.equal(tags, opener) & tf.equal(following(tags, 0), middle)
        whole &= tf.equal(tf.gather(numbers, last), closer)
        for length in (ahead - marks - 1, last - ahead - 1):
            whole &= (length > 0) & (length <= MAX_TERM_CHARACTERS)

        def at(places: tf.Tensor, values: tf.Tensor | int) -> tf.Tensor:
            return tf.scatter_nd(places[:, None], tf.where(whole, values, 0), [size + 1])[:-1]

        markup = at(marks, 1) + tf.cumsum(at(ahead, 1) - at(last + 1, 1)) > 0
        invisible = self._among(numbers, INVISIBLES)
        invisible &= self._having(tf.gather(numbers, latest(~invisible)), Trait.LETTER)
        kept = ~markup & ~invisible
        ranks, chosen = tf.cumsum(tf.cast(kept, tf.int32)), find(kept)
        solid = find(~invisible)
        ends = tf.gather(starts + sizes, following(solid, size) - 1)
        ends = tf.gather(ends, find(tf.gather(kept, solid)))

        first = tf.gather(starts + sizes, ahead)
        of_terms = [
            tf.gather(sizes, marks),
            tf.gather(ranks, ahead) - tf.gather(ranks, marks),
            first,
            tf.gather(starts, last) - first,
        ]
        tag_sizes, lengths, *translations = (tf.gather(at(marks + 1, x), chosen) for x in of_terms)
        starts = tf.gather(starts, chosen)
        raw = Slices(starts, ends - starts)
        return Chars(
            tf.gather(numbers, chosen), raw, starts - tag_sizes, lengths, Slices(*translations)
        )

    def _with_glossary(self, chars: Chars, pool_start: tf.Tensor) -> Chars:
        """Add the glossary's terms that do not end inside a word, where markup names none."""
        if not self._term_table:
            return chars
        inside = self._having(chars.numbers, Trait.SPACED | Trait.DIGIT)
        plain = tf.gather(list(map(self._plain, self.characters.examples)), chars.numbers)
        matches = scanner.longest_matches(self._term_table, plain)
        lengths, entries = matches // LABELS, matches % LABELS
        unfinished = tf.gather(inside & following(inside, False), positions(plain) + lengths - 1)
        wanted = (entries > 0) & ~unfinished & tf.equal(chars.term_lengths, 0)
        starts, sizes = self._translations.take(entries)
        return chars._replace(
            term_lengths=tf.where(wanted, lengths, chars.term_lengths),
            translations=Slices(
                tf.where(wanted, starts + pool_start, chars.translations.starts),
                tf.where(wanted, sizes, chars.translations.lengths),
            ),
        )

    def _plain(self, char: str) -> int:
        """The number of a character's clean form."""
        if self.characters.traits(char) & (Trait.SPACE | Trait.LINE_BREAK) == Trait.SPACE:
            return self.characters.number(" ")
        return self.characters.number(fold if len(fold := FOLDS.get(char, "")) == 1 else char)
