"""Beam search with length normalisation, a coverage penalty and margin pruning (section 7)."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf

from gnmt_tf.config import SearchSettings
from gnmt_tf.search import decoder
from gnmt_tf.search.penalties import coverage_penalty, length_penalty, no_coverage
from gnmt_tf.search.shortlist import Shortlist
from gnmt_tf.shapes import shape_of
from gnmt_tf.text.codec import Codec
from gnmt_tf.text.vocabulary import BOS, EOS, FIRST_BYTE, PAD

DEAD = -1e30
"""The score of a hypothesis that does not exist."""
ALIVE = -1e15
"""Real scores are above this, and `DEAD` ones stay below it through any normalisation."""

_SPACE = FIRST_BYTE + ord(" ")


class Hypotheses(NamedTuple):
    """The best translations of each source, best first."""

    ids: tf.Tensor
    """[batch, n, time], padded with `PAD`. One that was cut short has no `EOS`."""
    scores: tf.Tensor
    """[batch, n]; below `ALIVE` where fewer than n were found."""


class _Given(NamedTuple):
    """What stays the same through a search."""

    memory: Any
    limits: tf.Tensor
    """[batch, 1]: the most pieces that each translation may have."""
    largest_penalties: tf.Tensor
    listed: tf.Tensor | None
    """[batch, n]: the ids that the logits belong to, if not all."""


class _Beam(NamedTuple):
    """The live hypotheses. Every tensor starts [batch, beam]."""

    ids: tf.Tensor
    log_probs: tf.Tensor
    state: Any
    coverage: tf.Tensor


class _Loop(NamedTuple):
    time: tf.Tensor
    searching: tf.Tensor
    beam: _Beam
    finished: tf.Tensor
    """[batch, n]: the best scores of finished hypotheses."""
    ends: tf.Tensor
    """[batch, n]: where each of those ended, as time * beam + place."""
    trellis: tf.TensorArray
    """For each step, [batch, 2, beam]: each hypothesis's last id and its parent's place."""


@dataclasses.dataclass(frozen=True)
class BeamSearch:
    """Calling it on padded ids, [batch, source], returns `Hypotheses`.

    A source's result does not depend on the others in its batch.
    """

    model: decoder.Decoder
    settings: SearchSettings
    unwritable: Sequence[int] = (PAD, BOS)
    """Ids that are never chosen."""
    shortlist: Shortlist | None = None
    """With one, probabilities are those among the listed pieces."""
    width: tf.Tensor | None = None
    """A beam size decided at run time, in place of the settings'."""
    n_best: int | tf.Tensor = 1

    @classmethod
    def of(cls, model: decoder.Decoder, settings: SearchSettings, codec: Codec) -> Self:
        """The search that `settings` describe, for a model of real text."""
        unwritable = codec.vocabulary.unwritable
        shortlist = Shortlist(settings.shortlist, codec.partners, unwritable)
        return cls(model, settings, unwritable, shortlist if settings.shortlist else None)

    @property
    def _size(self) -> int | tf.Tensor:
        return self.settings.beam if self.width is None else self.width

    def __call__(self, source: tf.Tensor) -> Hypotheses:
        batch, size = shape_of(source)[0], self._size
        padding = tf.equal(source, PAD)
        lengths = tf.reduce_sum(1 - tf.cast(padding, tf.float32), axis=1, keepdims=True)
        limits = tf.cast(lengths * self.settings.length_ratio, tf.int32)
        limits = tf.maximum(limits + self.settings.length_slack, 1)

        listed = self.shortlist(source) if self.shortlist else None
        memory, state = decoder.start(self.model, source, size, listed)
        given = _Given(memory, limits, length_penalty(limits, self.settings.alpha), listed)
        only_first = tf.cast(tf.range(size) > 0, tf.float32) * DEAD
        beam = _Beam(
            ids=tf.fill([batch, size], BOS),
            log_probs=tf.tile(only_first[None], [batch, 1]),
            state=state,
            coverage=decoder.spread(no_coverage(padding), size),
        )
        steps_shape = [source.shape[0], 2, beam.ids.shape[1]]
        loop = _Loop(
            time=tf.constant(0),
            searching=tf.constant(True),
            beam=beam,
            finished=tf.fill([batch, self.n_best], DEAD),
            ends=tf.zeros([batch, self.n_best], tf.int32),
            trellis=tf.TensorArray(tf.int32, tf.reduce_max(limits), element_shape=steps_shape),
        )
        (loop,) = tf.while_loop(
            lambda loop: loop.searching, lambda loop: [self._step(loop, given)], [loop]
        )
        return Hypotheses(self._trace_back(loop), loop.finished)

    def _step(self, loop: _Loop, given: _Given) -> _Loop:
        settings, length = self.settings, loop.time + 1
        beam, parents = self._extend(loop.beam, given)
        scores = beam.log_probs / length_penalty(length, settings.alpha)
        if settings.beta:
            scores += coverage_penalty(beam.coverage, settings.beta)

        ended = tf.equal(beam.ids, EOS) | (length >= given.limits)
        pool = tf.concat([loop.finished, tf.where(ended, scores, DEAD)], axis=1)
        places = tf.zeros_like(beam.ids) + tf.range(self._size) + loop.time * self._size
        finished, kept = tf.math.top_k(pool, self.n_best)
        ends = tf.gather(tf.concat([loop.ends, places], axis=1), kept, batch_dims=1)

        if settings.margin:
            ended |= scores < tf.reduce_max(finished, axis=1, keepdims=True) - settings.margin
        log_probs = tf.where(ended, DEAD, beam.log_probs)
        # Nothing more can be gained once no live hypothesis could enter the list, even if it ran
        # to its limit at no cost.
        at_best = log_probs / given.largest_penalties
        to_beat = tf.maximum(tf.reduce_min(finished, axis=1, keepdims=True), ALIVE)
        searching = tf.reduce_any(at_best > to_beat)

        trellis = loop.trellis.write(loop.time, tf.stack([beam.ids, parents], axis=1))
        return _Loop(length, searching, beam._replace(log_probs=log_probs), finished, ends, trellis)

    def _extend(self, beam: _Beam, given: _Given) -> tuple[_Beam, tf.Tensor]:
        """The likeliest one-piece extensions, and the place in `beam` that each came from."""
        logits, state, attention = self.model.step(beam.ids, beam.state, given.memory)
        ids, log_probs = self._candidates(logits, beam.ids, given.listed)
        batch, _, choices = shape_of(ids)
        totals = tf.reshape(tf.expand_dims(beam.log_probs, 2) + log_probs, [batch, -1])
        totals, chosen = tf.math.top_k(totals, self._size)
        parents = chosen // choices

        def follow(x: tf.Tensor) -> tf.Tensor:
            return tf.gather(x, parents, batch_dims=1)

        extended = _Beam(
            ids=tf.gather(tf.reshape(ids, [batch, -1]), chosen, batch_dims=1),
            log_probs=totals,
            state=tf.nest.map_structure(follow, state),
            coverage=follow(beam.coverage + attention) if self.settings.beta else beam.coverage,
        )
        return tf.nest.map_structure(_shaped_like, extended, beam), parents

    def _candidates(
        self, logits: tf.Tensor, last: tf.Tensor, listed: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each hypothesis's best next ids and their log-probabilities, [batch, beam, choices]."""
        # One spare, for when the end mark is among them and not allowed.
        choices, probs = self._size + 1, tf.nn.softmax(logits)
        if listed is None:
            writable = np.ones(logits.shape[-1], np.float32)
            writable[list(self.unwritable)] = 0
            probs, ids = tf.math.top_k(probs * writable, tf.minimum(choices, len(writable)))
        else:
            probs, places = tf.math.top_k(probs, choices)
            ids = tf.gather(listed, places, batch_dims=1)
        # The end may follow neither the start nor a bare space, so a translation is never blank.
        unfinished = tf.expand_dims(tf.equal(last, BOS) | tf.equal(last, _SPACE), 2)
        refused = (probs <= 0) | (unfinished & tf.equal(ids, EOS))
        log_probs = tf.where(refused, DEAD, tf.math.log(probs))
        if self.settings.margin:
            floor = tf.reduce_max(log_probs, axis=2, keepdims=True) - self.settings.margin
            log_probs = tf.where(log_probs < floor, DEAD, log_probs)
        return ids, log_probs

    def _trace_back(self, loop: _Loop) -> tf.Tensor:
        """Follow parents from the end of each finished hypothesis: [batch, n, time]."""
        last, places = loop.ends // self._size, loop.ends % self._size
        steps = tf.reduce_max(last) + 1

        def back(time: tf.Tensor, places: tf.Tensor, path: tf.TensorArray) -> tuple[Any, ...]:
            step = tf.gather(loop.trellis.read(time), places, axis=2, batch_dims=1)
            ids, parents = tf.unstack(step, 2, axis=1)
            inside = time <= last
            earlier = _shaped_like(tf.where(inside, parents, places), places)
            return time - 1, earlier, path.write(time, tf.where(inside, ids, PAD))

        path = tf.TensorArray(tf.int32, steps, element_shape=places.shape)
        *_, path = tf.while_loop(lambda time, *_: time >= 0, back, (steps - 1, places, path))
        return tf.transpose(path.stack(), [1, 2, 0])


def _shaped_like(x: tf.Tensor, model: tf.Tensor) -> tf.Tensor:
    return tf.ensure_shape(x, model.shape)
