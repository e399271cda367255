"""Bytes in, translated bytes out: the one graph that every runtime wraps."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import tensorflow as tf

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.formats.limits import Status
from gnmt_tf.graph.confidence import confidence
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.ops.arrays import Slices, splice, transposed
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.search.beam import ALIVE, Hypotheses
from gnmt_tf.search.custom import CustomSearch
from gnmt_tf.search.penalties import length_penalty
from gnmt_tf.text.alignment import Aligner, Words
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.text.conventions import Conventions
from gnmt_tf.text.lexer import Lexer
from gnmt_tf.text.parts import Parts, SentenceCutter
from gnmt_tf.text.postprocessor import Drafts, Postprocessor
from gnmt_tf.text.preprocessor import Preprocessed, Preprocessor
from gnmt_tf.vocab.segmenter import Match, Segmenter, Segments
from gnmt_tf.vocab.vocabulary import EOS, PAD, POINTER

Search = Callable[[tf.Tensor], Hypotheses] | CustomSearch
_BYTES = tf.TensorSpec([None], tf.int32)
_TILE = 4
"""Matrix products work on this many rows at once, so fewer cost no less."""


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
    confidence: tf.Tensor
    """[rows]: of the first alternative."""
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
    tallies: tf.Tensor
    """[parts, 3], of the best: 1 if it was cut short, its log-probability, and its length."""


class TranslationGraph:
    """The text rules around a search."""

    def __init__(
        self,
        assets: TextAssets,
        glossary: Mapping[str, str],
        languages: Languages | None = None,
        alpha: float = 0.0,
    ) -> None:
        """`alpha` is the length normalisation in the scores of the search that it will be given."""
        profile, conventions = assets.profile, Conventions.of(languages)
        self.assets, self.lexer = assets, Lexer(profile, conventions, glossary)
        self.spaced_target, self._alpha = profile.spaced_target, alpha
        self.read = Preprocessor(self.lexer, profile, conventions)
        # Traced once for all of an export's signatures.
        self._traced_read = {
            locate: tf.function(partial(self.read, locate=locate), [_BYTES], autograph=False)
            for locate in (False, True)
        }
        self._align = Aligner(assets)
        self._segment = Segmenter(assets.source)
        self._cut = SentenceCutter(assets.source, profile.longest)
        self._write = Postprocessor(assets.vocabulary)

    @classmethod
    def of(cls, model: TrainedModel) -> Self:
        """The rules for a model's own languages and glossary."""
        return cls(model.assets, model.glossary, model.languages, model.settings.search.alpha)

    def __call__(
        self,
        text: tf.Tensor,
        tokenize: Match,
        search: Search,
        batch_size: int,
        batch_pieces: int = 0,
    ) -> Translated:
        """Translate bytes, int32 [length], each row ending with `ROW_END`.

        A search gets up to `batch_size` sentences, with about `batch_pieces` in all if that is set.
        """
        custom = search if isinstance(search, CustomSearch) else None
        if tf.executing_eagerly():
            reading = self.read(text, locate=bool(custom))
        else:
            reading = self._traced_read[bool(custom)](text)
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
            size: Any = batch_size
            if batch_pieces:
                longest = tf.gather(parts.lengths, tf.gather(order, first))
                size = tf.minimum((batch_pieces // _TILE // (longest + 1) + 1) * _TILE, size)
            if batch_size > 1:
                chosen = order[first : tf.minimum(first + size, total)]
            else:
                chosen = tf.reshape(first, [1])
            new = self._translate(_Text(reading, parts, spaced, words, copies), chosen, search)
            done = tf.nest.map_structure(lambda *both: tf.concat(both, axis=0), done, new)
            return first + size, done

        # The spare part comes first, with an empty translation.
        zero = tf.constant([0])
        start = _Written(zero, tf.zeros([1, n], tf.int32), tf.zeros([1, n]), zero, tf.zeros([1, 3]))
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
            alpha = search.alphas(rows)
        else:
            (ids, scores), alpha = search(source), self._alpha
        batch, n, steps = shape_of(ids)
        cut_short = ~tf.reduce_any(tf.equal(ids[:, 0], EOS), axis=1)
        length = tf.reduce_sum(tf.cast(ids[:, 0] > PAD, tf.float32), axis=1)
        log_probability = scores[:, 0] * length_penalty(length, alpha)
        found = scores > ALIVE
        ranks = tf.where(found, tf.range(n), 0)
        ids, scores = (tf.gather(x, ranks, batch_dims=1) for x in (ids, scores))

        owners = tf.range(batch * n) // n
        drafted = tf.gather(chosen, owners)
        drafts = Drafts(
            ids=tf.reshape(ids, [batch * n, steps]),
            source=tf.gather(source, owners),
            first_spans=tf.gather(parts.first_spans, drafted),
            styles=tf.gather(reading.styles, tf.gather(parts.sentences, drafted)),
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
            tf.stack([tf.cast(cut_short, tf.float32), log_probability, length], axis=1),
        )


def _assemble(
    reading: Preprocessed, parts: Parts, gaps: Slices, done: _Written, places: tf.Tensor
) -> Translated:
    """Interleave gaps and translations. `places` says where in `done` each part is."""
    offsets = tf.cumsum(tf.reshape(done.lengths, [-1]), exclusive=True)
    offsets = tf.reshape(offsets, tf.shape(done.lengths)) + tf.size(reading.pool) + 1

    def behind(gap: tf.Tensor, translation: tf.Tensor) -> tf.Tensor:
        by_rank = transposed(tf.gather(translation, places))
        return tf.stack([tf.zeros_like(by_rank) + gap, by_rank], axis=2)

    slices = Slices(behind(gaps.starts, offsets), behind(gaps.lengths, done.lengths))
    text = splice(tf.concat([reading.pool, done.text], axis=0), slices)

    rows, size = tf.gather(reading.rows, parts.sentences), tf.size(reading.invalid)
    scores, found, tallies = (tf.gather(x, places) for x in done[2:])
    tallies = tf.math.unsorted_segment_sum(tallies, rows, size)
    cut_short, log_probability, pieces = tf.unstack(tallies, 3, axis=1)
    trust = confidence(log_probability, pieces, reading.familiarity)
    status = tf.where(cut_short > 0, int(Status.CUT_SHORT), int(Status.OK))
    return Translated(
        text,
        tf.math.unsorted_segment_sum(scores, rows, size),
        tf.maximum(tf.math.unsorted_segment_max(found, rows, size), 1),
        tf.where(reading.invalid, int(Status.INVALID_UTF8), status),
        tf.where(reading.invalid | (cut_short > 0), 0.0, trust),
    )


def _with_copies(reading: Preprocessed, segments: Segments) -> tuple[Preprocessed, Slices]:
    """Add each piece's text, behind a space, to `pool`, for unknown words to copy."""
    clean, starts = reading.clean, tf.cumsum(segments.sizes, exclusive=True)
    spaced = tf.cast(tf.equal(tf.gather(clean, starts), ord(" ")), tf.int32)
    ones, sizes = tf.ones_like(starts), segments.sizes - spaced
    parts = Slices(
        tf.stack([ones * tf.size(clean), starts + spaced], 1), tf.stack([ones, sizes], 1)
    )
    copies = splice(tf.concat([clean, [ord(" ")]], axis=0), parts)
    places = Slices(tf.size(reading.pool) + tf.cumsum(sizes + 1, exclusive=True), sizes + 1)
    return reading._replace(pool=tf.concat([reading.pool, copies], axis=0)), places
