"""Bytes to characters to tokens, in the graph."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gnmt_tf.ops import scanner
from gnmt_tf.ops.arrays import Slices, among, following, pool_of, positions, splice
from gnmt_tf.ops.automaton import Automaton
from gnmt_tf.text import rules
from gnmt_tf.text.characters import OPEN_END, Characters, Trait
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.text.rules import Token
from gnmt_tf.text.typography import FOLDS, clean


class Tokens(NamedTuple):
    """A text's bytes cut into characters, and its characters into tokens."""

    characters: scanner.Cuts
    """Of the bytes."""
    words: scanner.Cuts
    """Of the characters. A label is a `Token` or, past those, a glossary entry."""
    kinds: tf.Tensor
    """Each token's `Token`."""

    def are(self, *kinds: Token) -> tf.Tensor:
        """Whether each token is of one of these kinds."""
        return among(self.kinds, kinds, len(Token))

    def offsets(self) -> tf.Tensor:
        """The byte at which each token starts."""
        return tf.gather(self.characters.starts, self.words.starts)


class Lexer:
    """Applies the rules and a glossary to text that ends with `ROW_END` or `OPEN_END`."""

    def __init__(self, profile: TextProfile, glossary: Mapping[str, str]) -> None:
        self._glossary = _with_capitals(glossary)
        named = "".join([*self._glossary, *profile.abbreviations, rules.NAMED_CHARACTERS])
        self.characters = Characters(profile.alphabet + " ", named + " ")
        self._character_tables = self.characters.automaton().pack(OPEN_END + 1)
        automaton, symbols = rules.lexer(self.characters, profile.abbreviations)
        self._token_tables = automaton.pack(max(symbols) + 1)
        self._symbols = np.array(symbols, np.int32)
        terms = Automaton()
        for index, term in enumerate(self._glossary):
            terms.add_word(map(self.characters.number, term), len(Token) + index)
        self._term_tables = terms.pack(len(symbols))

    def __call__(self, text: tf.Tensor) -> Tokens:
        characters = scanner.cut(scanner.longest_matches(self._character_tables, text))
        symbols = tf.gather(self._symbols, characters.labels)
        matches = scanner.longest_matches(self._token_tables, symbols)
        if not self._glossary:
            words = scanner.cut(matches)
            return Tokens(characters, words, words.labels)
        words = scanner.cut(tf.maximum(matches, self._terms(characters.labels)))
        kinds = tf.where(words.labels < len(Token), words.labels, int(Token.NAME))
        return Tokens(characters, words, kinds)

    def _terms(self, characters: tf.Tensor) -> tf.Tensor:
        """Glossary matches that do not end inside a word."""
        examples, traits = self.characters.examples, self.characters.traits
        plain = [self._plain(char) for char in examples]
        wordlike = [bool(traits(char) & (Trait.SPACED | Trait.DIGIT)) for char in examples]
        matches = scanner.longest_matches(self._term_tables, tf.gather(plain, characters))
        inside = tf.gather(wordlike, characters)
        last = positions(matches) + matches // scanner.LABELS - 1
        return tf.where(tf.gather(inside & following(inside, False), last), 0, matches)

    def _plain(self, char: str) -> int:
        """The number of a character's clean form."""
        if self.characters.traits(char) & (Trait.SPACE | Trait.LINE_BREAK) == Trait.SPACE:
            return self.characters.number(" ")
        return self.characters.number(fold if len(fold := FOLDS.get(char, "")) == 1 else char)

    def verbatim(self, text: tf.Tensor, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        """The text as it comes back where it is not translated, and each token's offset in that.

        Marked spans lose their marks, and glossary terms become their translations.
        """
        starts = tokens.offsets()
        lengths = following(starts, tf.size(text)) - starts
        marked = tf.cast(tf.equal(tokens.kinds, Token.KEEP), tf.int32)
        starts += marked * len(rules.KEEP_OPEN)
        lengths -= marked * len(rules.KEEP_OPEN + rules.KEEP_CLOSE)
        if self._glossary:
            pool, entries = pool_of(target.encode() for target in self._glossary.values())
            entry = tokens.words.labels - len(Token)
            found = entries.take(tf.maximum(entry, 0))
            starts = tf.where(entry < 0, starts, found.starts + tf.size(text))
            lengths = tf.where(entry < 0, lengths, found.lengths)
            text = tf.concat([text, pool], axis=0)
        return splice(text, Slices(starts, lengths)), tf.cumsum(lengths, exclusive=True)


def _with_capitals(glossary: Mapping[str, str]) -> dict[str, str]:
    """Each entry as given, and also as it opens a sentence and in capitals."""
    given = {clean(term): target for term, target in glossary.items()}
    all_caps = {term.upper(): target.upper() for term, target in given.items() if len(term) > 2}
    opening = {
        term[0].upper() + term[1:]: target[0].upper() + target[1:] for term, target in given.items()
    }
    # Short terms in capitals are often other words: "us" and "US".
    return all_caps | opening | given
