"""The text rules on sources and their translations, for training and for scoring."""

import dataclasses
import string

import numpy as np
import tensorflow as tf

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.ops.arrays import (
    Slices,
    count,
    find,
    latest,
    ones,
    positions,
    previous,
    repeat,
    splice,
)
from gnmt_tf.text.conventions import Conventions
from gnmt_tf.text.lexer import Lexer
from gnmt_tf.text.parts import is_placeholder
from gnmt_tf.text.preprocessor import Preprocessed, Preprocessor
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.text.rules import named_characters
from gnmt_tf.text.span_placement import are
from gnmt_tf.text.tokens import NUMBERS, Token
from gnmt_tf.vocab.placeholders import SENTENCE_MARK, SLOTS, Kind
from gnmt_tf.vocab.vocabulary import FIRST_BYTE, FIRST_LEARNED, Vocabulary

# Random factors for a byte's value and for its place. A span's fingerprint sums their products.
_BY_VALUE, _BY_PLACE = np.random.default_rng(0).integers(1, 1 << 22, (2, 512), np.int32)
_EVERY_BYTE, _DIGITS, _VALUE = range(3)
_COUNTED = np.array(
    [
        np.ones(512, bool),
        np.isin(range(512), list(string.digits.encode())),
        np.isin(range(512), list(f"{string.digits}{string.ascii_letters}+-".encode())),
    ],
    np.int32,
).ravel()
"""The bytes that a fingerprint may be of. `_VALUE` is a number without its separators."""


class PairPreprocessor:
    """Reads each side as one sentence. Only a span that both have gets a placeholder."""

    def __init__(
        self, profile: TextProfile, target: Vocabulary, languages: Languages | None
    ) -> None:
        conventions = Conventions.of(languages)
        letters = set(filter(str.isalpha, "".join(target.texts[FIRST_LEARNED:])))
        # Left as in a source, these give the same automaton, whose megabyte a file holds once.
        letters -= set(named_characters(conventions, profile.number_endings))
        alphabet = "".join(sorted({*profile.alphabet, *letters, *string.ascii_letters}))
        profile = dataclasses.replace(profile, alphabet=alphabet)
        lexer = Lexer(profile, conventions, {})
        self._read = Preprocessor(lexer, profile, conventions, whole_rows=True)

    def __call__(self, text: tf.Tensor) -> Preprocessed:
        """Row 2i is a source, and row 2i + 1 its translation. Placeholders come numbered."""
        reading = self._read(text)
        return reading._replace(clean=_with_shared_spans(reading))


def rows_of(reading: Preprocessed, marks: tf.Tensor) -> tf.Tensor:
    """The row of each element of the sentences, given which are `SENTENCE_MARK`s."""
    return tf.gather(reading.rows, count(marks) - 1)


def _fingerprints(pool: tf.Tensor, slices: Slices, which: tf.Tensor) -> tf.Tensor:
    """An int64 for each slice, of the bytes `which` it counts. TFLite has no strings to compare."""
    values, ends = splice(pool, slices), tf.cumsum(slices.lengths)
    starts = ends - slices.lengths
    counts = tf.gather(_COUNTED, repeat(which, slices.lengths) * len(_BY_VALUE) + values)
    seen = tf.pad(tf.cumsum(counts), [[1, 0]])
    places = seen[1:] - repeat(tf.gather(seen, starts), slices.lengths)
    factors = tf.gather(_BY_VALUE, values) * counts, tf.gather(_BY_PLACE, places % len(_BY_PLACE))
    sums = tf.cumsum(tf.multiply(*(tf.cast(tf.pad(x, [[1, 0]]), tf.int64) for x in factors)))
    return tf.gather(sums, ends) - tf.gather(sums, starts)


def _partners(reading: Preprocessed, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each span's twin on the other side, or itself; and whether both spell a number as the source.

    Numbers are twins if only their separators differ, and times if their digits are the same.
    """
    (verbatim, localized, kinds, _), own = reading.spans, positions(rows)
    numeric, always = ones(are(kinds, *NUMBERS)), tf.zeros_like(own)
    forms = Slices(*(tf.concat([y, x, y, x], 0) for x, y in zip(verbatim, localized, strict=True)))
    which = tf.concat([numeric * _DIGITS, numeric * _VALUE, always, always], axis=0)
    prints = tf.reshape(_fingerprints(reading.pool, forms, which), [4, -1])
    keys, values, local, exact = (prints[row] for row in range(4))
    # The second "5" of a source goes with the second of its translation.
    before = own[:, None] - np.arange(1, SLOTS, dtype=np.int32)
    alike = tf.equal(tf.gather(keys, tf.maximum(before, 0)), keys[:, None]) & (before >= 0)
    alike &= tf.equal(tf.gather(rows, tf.maximum(before, 0)), rows[:, None])
    keys += tf.cast(rows // 2 * SLOTS + tf.reduce_sum(ones(alike), axis=1), tf.int64)
    groups = tf.unique(keys).idx
    first, last = (
        tf.gather(extreme(own, groups, tf.size(own)), groups)
        for extreme in (tf.math.unsorted_segment_min, tf.math.unsorted_segment_max)
    )

    def same(x: tf.Tensor) -> tf.Tensor:
        return tf.equal(tf.gather(x, first), tf.gather(x, last))

    twins = ~same(rows) & (same(values) | tf.gather(tf.equal(kinds, Token.TIME), first))
    twins &= tf.equal(own, first) | tf.equal(own, last)
    unchanged = same(exact) & tf.gather(tf.not_equal(exact, local), first)
    return tf.where(twins, first + last - own, own), unchanged


def _with_shared_spans(reading: Preprocessed) -> tf.Tensor:
    """A number that the target leaves in the source's convention is a name there."""
    clean, spans = reading.clean, reading.spans.verbatim
    # The last sentence mark stands for the spare span, so that no array here is empty.
    places = tf.concat([find(is_placeholder(clean + FIRST_BYTE)), [tf.size(clean) - 1]], axis=0)
    rows = tf.gather(rows_of(reading, tf.equal(clean, SENTENCE_MARK)), places)
    (partners, unchanged), own = _partners(reading, rows), positions(rows)
    numbers = count(partners > own, exclusive=True)
    slots = numbers - tf.gather(numbers, latest(rows > previous(rows, -1)))
    slots, in_target = tf.gather(slots, tf.minimum(partners, own)), partners < own
    held = tf.not_equal(partners, own) & (slots < SLOTS)
    slots += ones(in_target & unchanged) * (Kind.NAME - Kind.NUMBER) * SLOTS

    def added(to: tf.Tensor, at_spans: tf.Tensor) -> tf.Tensor:
        real = tf.concat([at_spans[:-1], [0]], axis=0)
        return to + tf.scatter_nd(places[:, None], real, tf.shape(clean))

    # Control bytes inside a span must not pass for placeholders.
    pool = tf.concat([added(clean, slots), tf.maximum(reading.pool, ord(" "))], axis=0)
    starts = added(positions(clean), tf.where(held, 0, spans.starts + tf.size(clean) - places))
    lengths = added(tf.ones_like(clean), tf.where(held, 0, spans.lengths - 1))
    # Clean text's only digits are hints, which only a source's placeholders keep.
    hints = previous(added(tf.zeros_like(clean), ones(in_target | ~held)), 0)
    hints *= tf.gather(_COUNTED, clean + _DIGITS * len(_BY_VALUE))
    return splice(pool, Slices(starts, lengths * (1 - hints)))
