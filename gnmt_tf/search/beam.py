"""Beam search with length normalisation, a coverage penalty and margin pruning (section 7)."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf

from gnmt_tf.config import SearchSettings
from gnmt_tf.layers.rows import Rows
from gnmt_tf.ops.arrays import find
from gnmt_tf.ops.shapes import gathered, loop, reshaped, shape_of
from gnmt_tf.search.decoder import Decoder, Memory
from gnmt_tf.search.penalties import coverage_penalty, length_limit, length_penalty, no_coverage
from gnmt_tf.search.pointer import UnknownPointer
from gnmt_tf.search.shortlist import Shortlist
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.vocab.vocabulary import BOS, EOS, FIRST_BYTE, PAD

DEAD = -1e30
"""The score of a hypothesis that does not exist."""
ALIVE = -1e15
"""Real scores are above this, and `DEAD` ones stay below it through any normalisation."""

_SPACE = FIRST_BYTE + ord(" ")
# Sources whose search is over are dropped once they are more than this share of the batch.
_IDLE_SHARE = 0.3


class Hypotheses(NamedTuple):
    """The best translations of each source, best first."""

    ids: tf.Tensor
    """[batch, n, time], padded with `PAD`. One that was cut short has no `EOS`."""
    scores: tf.Tensor
    """[batch, n]; below `ALIVE` where fewer than n were found."""


class Options(NamedTuple):
    """The settings that may differ from source to source. Each is a number, or [batch, 1]."""

    beam: Any
    alpha: Any
    beta: Any
    threshold: Any

    def take(self, sources: tf.Tensor) -> "Options":
        """The options of the sources with these numbers."""
        return Options(*(tf.gather(x, sources) if tf.is_tensor(x) else x for x in self))


def _on(option: Any) -> bool:
    return bool(tf.is_tensor(option) or option)


class _Invariants(NamedTuple):
    """What stays the same through a search."""

    memory: Memory
    options: Options
    source: tf.Tensor | None
    """If there is a pointer."""
    limits: tf.Tensor
    """[batch, 1]: the most pieces that each translation may have."""
    largest_penalties: tf.Tensor
    listed: tf.Tensor | None
    """[batch, n]: the ids that the logits belong to, if not all."""
    times: tf.Tensor
    """0, 1, ... up to the largest limit."""

    def take(self, sources: tf.Tensor) -> "_Invariants":
        return self._replace(
            memory=self.memory.take(sources),
            options=self.options.take(sources),
            source=None if self.source is None else tf.gather(self.source, sources),
            limits=tf.gather(self.limits, sources),
            largest_penalties=tf.gather(self.largest_penalties, sources),
            listed=None if self.listed is None else tf.gather(self.listed, sources),
        )


class _Beam(NamedTuple):
    """The live hypotheses. Every tensor starts [batch, beam]."""

    last: tf.Tensor
    ids: tf.Tensor
    log_probs: tf.Tensor
    origins: tf.Tensor
    """The row of the model's state that each one goes on from."""
    coverage: tf.Tensor


class _Progress(NamedTuple):
    time: tf.Tensor
    state: Any
    beam: _Beam
    finished: Hypotheses


@dataclasses.dataclass(frozen=True)
class BeamSearch:
    """Beam search from padded ids, [batch, source], to the best `Hypotheses`.

    A source's result does not depend on the others in its batch.
    """

    model: Decoder
    settings: SearchSettings
    suppressed: Sequence[int] = (PAD, BOS)
    """Ids that are never chosen."""
    shortlist: Shortlist | None = None
    """With one, probabilities are those among the listed pieces."""
    pointer: UnknownPointer | None = None
    n_best: int | tf.Tensor = 1
    fixed_shapes: bool = False
    """Compute dead hypotheses too. XLA needs that, and LiteRT then plans the loop only once."""

    @classmethod
    def of(cls, model: Decoder, settings: SearchSettings, assets: TextAssets) -> Self:
        """The search that `settings` describe, for a model of real text."""
        size = settings.shortlist
        shortlist = Shortlist.of(size, assets) if 0 < size < len(assets.vocabulary) else None
        pointer = UnknownPointer(assets) if assets.vocabulary.unknown and model.attends else None
        return cls(model, settings, assets.vocabulary.suppressed, shortlist, pointer)

    @property
    def options(self) -> Options:
        """The settings' own, which a call's `options` replace."""
        return Options(*(getattr(self.settings, name) for name in Options._fields))

    def __call__(self, source: tf.Tensor, options: Options | None = None) -> Hypotheses:
        options = options or self.options
        given, start = self._start(
            source, options if self.model.attends else options._replace(beta=0)
        )
        if self.fixed_shapes:
            end = loop(
                lambda at: tf.reduce_max(at.beam.log_probs) > ALIVE,
                lambda at: self._step(at, given),
                start,
            )
            return end.finished
        time, finished = self._search_shrinking(given, start)
        return Hypotheses(finished.ids[:, :, :time], finished.scores)

    def _start(self, source: tf.Tensor, options: Options) -> tuple[_Invariants, _Progress]:
        batch = shape_of(source)[0]
        size = tf.reduce_max(options.beam) if tf.is_tensor(options.beam) else options.beam
        padding = tf.equal(source, PAD)
        lengths = tf.reduce_sum(1 - tf.cast(padding, tf.float32), axis=1, keepdims=True)
        limits, most = (length_limit(n, self.settings) for n in (lengths, shape_of(source)[1]))

        listed = self.shortlist(source) if self.shortlist else None
        memory, state = self.model.encode(source, listed)
        columns = listed and tf.concat([tf.tile(listed.common[None], [batch, 1]), listed.own], 1)
        penalties = length_penalty(limits, options.alpha)
        given = _Invariants(
            memory, options, self.pointer and source, limits, penalties, columns, tf.range(most)
        )

        origins = tf.tile(tf.range(batch)[:, None], [1, size])
        if self.fixed_shapes:
            rows = Rows.every(batch, size)
            state, origins = gathered(state, rows.pack(origins)), rows.numbers
        only_first = tf.cast(tf.range(size) > 0, tf.float32) * DEAD
        covered = no_coverage(padding if _on(options.beta) else padding[:, :1])
        beam = _Beam(
            last=tf.fill([batch, size], BOS),
            ids=tf.fill([batch, size, most], PAD),
            log_probs=tf.tile(only_first[None], [batch, 1]),
            origins=origins,
            coverage=tf.tile(covered[:, None], [1, size, 1]),
        )
        n = self.n_best
        finished = Hypotheses(tf.fill([batch, n, most], PAD), tf.fill([batch, n], DEAD))
        return given, _Progress(tf.constant(0), state, beam, finished)

    def _search_shrinking(
        self, given: _Invariants, start: _Progress
    ) -> tuple[tf.Tensor, Hypotheses]:
        """Search in rounds, each on the sources that the last one left unfinished."""

        def searching(at: _Progress) -> tf.Tensor:
            return tf.reduce_max(at.beam.log_probs, axis=1) > ALIVE

        def one_round(carried: tuple[Any, ...]) -> tuple[Any, ...]:
            sources, at, results, places = carried
            few = given.take(sources)
            at = loop(
                lambda at: tf.reduce_mean(tf.cast(searching(at), tf.float32)) > 1 - _IDLE_SHARE,
                lambda at: self._step(at, few),
                at,
                ragged=True,
            )
            # Every source of the round adds a result, and the last one that it adds counts.
            added = tf.shape(results.scores)[0] + tf.range(tf.size(sources))
            places = tf.maximum(places, tf.scatter_nd(sources[:, None], added, tf.shape(places)))
            results = Hypotheses(*(tf.concat(x, 0) for x in zip(results, at.finished, strict=True)))
            left = find(searching(at))
            at = at._replace(beam=gathered(at.beam, left), finished=gathered(at.finished, left))
            return tf.gather(sources, left), at, results, places

        sources = tf.range(shape_of(given.limits)[0])
        carried = (sources, start, start.finished, sources)
        _, end, results, places = loop(lambda c: tf.size(c[0]) > 0, one_round, carried, ragged=True)
        return end.time, gathered(results, places)

    def _step(self, at: _Progress, given: _Invariants) -> _Progress:
        settings, options, length = self.settings, given.options, at.time + 1
        state, beam = self._extend(at, given)
        scores = beam.log_probs / length_penalty(length, options.alpha)
        if _on(options.beta):
            scores += coverage_penalty(beam.coverage, options.beta)

        ended = tf.equal(beam.last, EOS) | (length >= given.limits)
        pool = tf.concat([at.finished.scores, tf.where(ended, scores, DEAD)], axis=1)
        best, kept = tf.math.top_k(pool, self.n_best)
        ids = tf.gather(tf.concat([at.finished.ids, beam.ids], axis=1), kept, batch_dims=1)

        # A hypothesis is of no use if it could not enter the list by running to its limit for free.
        at_best = beam.log_probs / given.largest_penalties
        ended |= at_best <= tf.reduce_min(best, axis=1, keepdims=True)
        if settings.margin:
            ended |= scores < tf.reduce_max(best, axis=1, keepdims=True) - settings.margin
        beam = beam._replace(log_probs=tf.where(ended, DEAD, beam.log_probs))
        return _Progress(length, state, beam, Hypotheses(ids, best))

    def _extend(self, at: _Progress, given: _Invariants) -> tuple[Any, _Beam]:
        """The model's next state, and the likeliest one-piece extensions of the beam."""
        beam, options = at.beam, given.options
        batch, size = shape_of(beam.last)
        rows = Rows.every(batch, size) if self.fixed_shapes else Rows.where(beam.log_probs > ALIVE)
        greedy = not tf.is_tensor(size) and size == 1
        last, state = rows.pack(beam.last), at.state
        if not (greedy and self.fixed_shapes):
            state = gathered(state, rows.pack(beam.origins))
        logits, state, attention = self.model.step(last, state, given.memory, rows)
        log_probs, columns = map(rows.spread, self._candidates(logits, last, size, options))

        totals = tf.expand_dims(beam.log_probs, 2) + log_probs
        if greedy:
            totals, last, parents = tf.squeeze(totals, 2), tf.squeeze(columns, 2), None
        else:
            totals, last, parents = _likeliest(totals, columns, options)
        if given.listed is not None:
            last = tf.gather(given.listed, last, batch_dims=1)

        def follow(x: tf.Tensor) -> tf.Tensor:
            return x if greedy else tf.gather(x, parents, batch_dims=1)

        now = tf.cast(tf.equal(given.times, at.time), tf.int32)
        written = self.pointer(last, follow(attention), given.source) if self.pointer else last
        return state, _Beam(
            last=last,
            ids=follow(beam.ids) + tf.expand_dims(written, 2) * now,
            log_probs=totals,
            origins=follow(rows.numbers),
            coverage=follow(beam.coverage + attention) if _on(options.beta) else beam.coverage,
        )

    def _candidates(
        self, logits: tf.Tensor, last: tf.Tensor, size: Any, options: Options
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The log-probabilities of each row's best next pieces, and their columns in `logits`."""
        # The end may follow neither the start nor a bare space, so a translation is never blank.
        allowed = np.ones([2, logits.shape[1]], np.float32)
        if self.shortlist:
            allowed[1, Shortlist.END_COLUMN] = 0
        else:
            allowed[:, list(self.suppressed)] = allowed[1, EOS] = 0
        unfinished = tf.cast(tf.equal(last, BOS) | tf.equal(last, _SPACE), tf.int32)
        probs = tf.nn.softmax(logits) * tf.gather(allowed, unfinished)
        probs, columns = tf.math.top_k(probs, tf.minimum(size, logits.shape[1]))
        log_probs = tf.math.log(probs)
        # The threshold, if it is no wider, drops all that this would.
        margin, threshold = self.settings.margin, options.threshold
        if margin and (tf.is_tensor(threshold) or not 0 < threshold <= margin):
            floor = tf.reduce_max(log_probs, axis=1, keepdims=True) - margin
            log_probs = tf.where(log_probs < floor, DEAD, log_probs)
        return log_probs, columns


def _likeliest(
    totals: tf.Tensor, columns: tf.Tensor, options: Options
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Of extensions [batch, beam, choices], the best `beam`: their totals, columns and parents."""
    batch, size, choices = shape_of(columns)
    totals, chosen = tf.math.top_k(reshaped(totals, [batch, size * choices]), size)
    if tf.is_tensor(options.beam):
        totals = tf.where(tf.range(size)[None] < options.beam, totals, DEAD)
    if _on(options.threshold):
        floor = tf.reduce_max(totals, axis=1, keepdims=True) - options.threshold
        totals = tf.where(totals < floor, DEAD, totals)
    columns = tf.gather(reshaped(columns, [batch, size * choices]), chosen, batch_dims=1)
    return totals, columns, chosen // choices
