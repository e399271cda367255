"""Bytes in, translated bytes out: the one graph that every runtime wraps."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.formats.limits import Status
from gnmt_tf.ops.arrays import Slices, splice
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.search.beam import ALIVE, Hypotheses
from gnmt_tf.search.custom import CustomSearch
from gnmt_tf.text.alignment import Aligner, Words
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.text.lexer import Lexer
from gnmt_tf.text.parts import Parts, SentenceCutter
from gnmt_tf.text.plain import PlainPreprocessor
from gnmt_tf.text.postprocessor import Drafts, Postprocessor
from gnmt_tf.text.preprocessor import Preprocessed, Preprocessor
from gnmt_tf.vocab.segmenter import Match, Segmenter, Segments
from gnmt_tf.vocab.vocabulary import EOS, POINTER

Search = Callable[[tf.Tensor], Hypotheses] | CustomSearch


class Translated(NamedTuple):
    """n alternatives for each row. Alternative i joins the ith best of each of its sentences."""

    text: tf.Tensor
    """The bytes of every row's first alternative, then of the second, each with a `ROW_END`."""
    scores: tf.Tensor
    """[rows, n]: the sum of the sentences' scores."""
    found: tf.Tensor
    """[rows]: how many alternatives there are. The others repeat the first."""
    status: tf.Tensor
    """[rows]: `OK`, `CUT_SHORT` or `INVALID_UTF8`."""
    links: tf.Tensor | None = None
    """From a `CustomSearch`: the first alternatives' alignments, as `Words.links` gives them."""


class _Text(NamedTuple):
    """All the rows, read and cut."""

    reading: Preprocessed
    parts: Parts
    spaced: tf.Tensor
    words: Words | None
    copies: Slices | None


class _Written(NamedTuple):
    """The parts translated so far."""

    text: tf.Tensor
    lengths: tf.Tensor
    """[parts, n]"""
    scores: tf.Tensor
    """[parts, n]"""
    found: tf.Tensor
    cut_short: tf.Tensor


class TranslationGraph:
    """The text rules around a search."""

    def __init__(self, assets: TextAssets, glossary: Mapping[str, str]) -> None:
        profile = assets.profile
        self.assets, self.lexer = assets, Lexer(profile, glossary)
        self.spaced_target = profile.spaced_target
        self._reader = reader = Preprocessor(self.lexer)
        self._read = reader if glossary else PlainPreprocessor(reader, self.lexer.characters)
        self._align = Aligner(assets)
        self._segment = Segmenter(assets.source)
        self._cut = SentenceCutter(assets.source, profile.longest)
        self._write = Postprocessor(assets.vocabulary)

    def __call__(
        self,
        text: tf.Tensor,
        tokenize: Match,
        search: Search,
        batch_size: int,
    ) -> Translated:
        """Translate bytes, int32 [length], each row ending with `ROW_END`."""
        custom = search if isinstance(search, CustomSearch) else None
        reading = self._reader(text, locate=True) if custom else self._read(text)
        segments = self._segment(reading.clean, tokenize)
        parts, copies = self._cut(segments.ids), None
        words = self._align.words(reading, segments) if custom else None
        if self.assets.vocabulary.unknown:
            reading, copies = _with_copies(reading, segments)
        gaps = reading.gaps.take(parts.sentences)
        gaps = Slices(gaps.starts, tf.where(parts.whole, gaps.lengths, 0))
        # A part that nothing separates from the one before gets the target language's space.
        spaced = tf.equal(gaps.lengths, 0) & (parts.starts > 1) & self.spaced_target

        total, n = tf.size(parts.starts) - 1, custom.n_best if custom else 1
        order = tf.range(total + 1)
        if batch_size > 1:
            order = tf.argsort(parts.lengths, direction="DESCENDING", stable=True)

        # No round needs the one before, so TensorFlow runs them side by side.
        def translate_next(first: tf.Tensor, done: _Written) -> tuple[tf.Tensor, _Written]:
            if batch_size > 1:
                chosen = order[first : tf.minimum(first + batch_size, total)]
            else:
                chosen = tf.reshape(first, [1])
            new = self._translate(_Text(reading, parts, spaced, words, copies), chosen, search)
            done = tf.nest.map_structure(lambda *both: tf.concat(both, axis=0), done, new)
            return first + batch_size, done

        # The spare part comes first, with an empty translation.
        zero = tf.constant([0])
        start = _Written(zero, tf.zeros([1, n], tf.int32), tf.zeros([1, n]), zero, zero)
        growing = tf.nest.map_structure(lambda x: tf.TensorShape([None, *x.shape[1:]]), start)
        _, done = tf.while_loop(
            lambda first, _: first < total,
            translate_next,
            (0, start),
            (tf.TensorShape([]), growing),
        )
        ranks = tf.argsort(order) if batch_size > 1 else order
        result = _assemble(reading, parts, gaps, done, (ranks + 1) % (total + 1))
        if words:
            translations, links = words.links(text, result.text)
            result = result._replace(text=translations, links=links)
        return result

    def _translate(self, given: _Text, chosen: tf.Tensor, search: Search) -> _Written:
        reading, parts, spaced, words, copies = given
        source = parts.source(chosen)
        if isinstance(search, CustomSearch):
            rows = tf.gather(reading.rows, tf.gather(parts.sentences, chosen))
            (ids, scores), attention = search(source, rows)
        else:
            ids, scores = search(source)
        batch, n, steps = shape_of(ids)
        cut_short = ~tf.reduce_any(tf.equal(ids[:, 0], EOS), axis=1)
        found = scores > ALIVE
        ranks = tf.where(found, tf.range(n), 0)
        ids, scores = (tf.gather(x, ranks, batch_dims=1) for x in (ids, scores))

        owners = tf.range(batch * n) // n
        drafted = tf.gather(chosen, owners)
        drafts = Drafts(
            ids=tf.reshape(ids, [batch * n, steps]),
            source=tf.gather(source, owners),
            first_spans=tf.gather(parts.first_spans, drafted),
            all_caps=tf.gather(reading.all_caps, tf.gather(parts.sentences, drafted)),
            spaced=tf.gather(spaced, drafted),
        )
        if copies:
            places = drafts.ids // POINTER
            pieces = tf.gather(parts.starts, drafted)[:, None] + places - 1
            starts, lengths = copies.take(pieces)
            ids, copies = ids % POINTER, Slices(starts, tf.where(places > 0, lengths, 0))
            drafts = drafts._replace(ids=drafts.ids % POINTER, copies=copies)
        if words:
            read = parts.arrange(words.numbers, chosen, 0)
            labels = self._align.labels(source, read, ids[:, 0], attention)
            first = tf.cast(tf.equal(tf.range(batch * n) % n, 0), tf.int32)[:, None]
            drafts = drafts._replace(labels=tuple(tf.gather(x, owners) * first for x in labels))
        text, lengths = self._write(drafts, reading)
        return _Written(
            text,
            tf.reshape(lengths, [batch, n]),
            scores,
            tf.reduce_sum(tf.cast(found, tf.int32), axis=1),
            tf.cast(cut_short, tf.int32),
        )


def _assemble(
    reading: Preprocessed, parts: Parts, gaps: Slices, done: _Written, places: tf.Tensor
) -> Translated:
    """Interleave gaps and translations. `places` says where in `done` each part is."""
    offsets = tf.cumsum(tf.reshape(done.lengths, [-1]), exclusive=True)
    offsets = tf.reshape(offsets, tf.shape(done.lengths)) + tf.size(reading.verbatim) + 1

    def behind(gap: tf.Tensor, translation: tf.Tensor) -> tf.Tensor:
        by_rank = tf.transpose(tf.gather(translation, places))
        return tf.stack([tf.zeros_like(by_rank) + gap, by_rank], axis=2)

    slices = Slices(behind(gaps.starts, offsets), behind(gaps.lengths, done.lengths))
    text = splice(tf.concat([reading.verbatim, done.text], axis=0), slices)

    rows, size = tf.gather(reading.rows, parts.sentences), tf.size(reading.invalid)
    scores, found, cut_short = (tf.gather(x, places) for x in done[2:])
    cut_short = tf.math.unsorted_segment_sum(cut_short, rows, size) > 0
    status = tf.where(cut_short, int(Status.CUT_SHORT), int(Status.OK))
    return Translated(
        text,
        tf.math.unsorted_segment_sum(scores, rows, size),
        tf.maximum(tf.math.unsorted_segment_max(found, rows, size), 1),
        tf.where(reading.invalid, int(Status.INVALID_UTF8), status),
    )


def _with_copies(reading: Preprocessed, segments: Segments) -> tuple[Preprocessed, Slices]:
    """Add each piece's text, behind a space, to `verbatim`, for unknown words to copy."""
    clean, starts = reading.clean, tf.cumsum(segments.sizes, exclusive=True)
    spaced = tf.cast(tf.equal(tf.gather(clean, starts), ord(" ")), tf.int32)
    ones, sizes = tf.ones_like(starts), segments.sizes - spaced
    parts = Slices(
        tf.stack([ones * tf.size(clean), starts + spaced], 1), tf.stack([ones, sizes], 1)
    )
    copies = splice(tf.concat([clean, [ord(" ")]], axis=0), parts)
    places = Slices(tf.size(reading.verbatim) + tf.cumsum(sizes + 1, exclusive=True), sizes + 1)
    return reading._replace(verbatim=tf.concat([reading.verbatim, copies], axis=0)), places
