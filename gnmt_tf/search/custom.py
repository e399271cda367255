"""The search as each row of a request asks for it: its own options, alternatives and attention."""

from dataclasses import replace
from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.formats.limits import MAX_BEAM, MAX_PENALTY
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.search.beam import DEAD, BeamSearch, Hypotheses
from gnmt_tf.search.scoring import attention_of
from gnmt_tf.vocab.vocabulary import POINTER

_SPARES = 2


class Request(NamedTuple):
    """The inputs of the `search` signature besides the text, [rows] each."""

    beam: tf.Tensor
    n_best: tf.Tensor
    alpha: tf.Tensor
    beta: tf.Tensor
    align: tf.Tensor


def request_specs() -> list[tf.TensorSpec]:
    """`Request`'s fields, for an input signature."""
    types = Request(tf.int32, tf.int32, tf.float32, tf.float32, tf.bool)
    return [tf.TensorSpec([None], dtype, name) for name, dtype in types._asdict().items()]


class CustomSearch:
    """A server merges the rows of several clients, so no value may fail or affect another row.

    One that is too small stands for the model's own, and one that is too large for the limit.
    """

    def __init__(self, search: BeamSearch, request: Request) -> None:
        def chosen(value: tf.Tensor, least: float, most: float, own: float) -> tf.Tensor:
            return tf.where(value >= least, tf.minimum(value, most), own)[:, None]

        own = search.options
        self._options = own._replace(
            beam=chosen(request.beam, 1, MAX_BEAM, own.beam),
            alpha=chosen(request.alpha, 0, MAX_PENALTY, own.alpha),
            beta=chosen(request.beta, 0, MAX_PENALTY, own.beta),
        )
        self._wanted = chosen(request.n_best, 1, MAX_BEAM, 1)
        self._aligned = tf.cast(request.align & search.model.attends, tf.float32)
        self.n_best = tf.reduce_max(tf.concat([self._wanted, [[1]]], axis=0))
        """The most that any row wants."""
        self._search = replace(search, n_best=_with_spares(self.n_best))
        wide = tf.clip_by_value(_with_spares(self._wanted), own.beam, MAX_BEAM)
        self._listing_beam = tf.where(request.beam[:, None] >= 1, self._options.beam, wide)

    def __call__(self, source: tf.Tensor, rows: tf.Tensor) -> tuple[Hypotheses, tf.Tensor]:
        """Search sources that come from these `rows`.

        Also gives the best translations' attention, which is 0 for rows that want no alignment.
        """
        found = self._listed(source, rows)
        best, aligned = found.ids[:, 0] % POINTER, tf.gather(self._aligned, rows)

        def attend(*_: tf.Tensor) -> tuple[bool, tf.Tensor]:
            return False, attention_of(self._search.model, source, best) * aligned[:, None, None]

        # A loop of one turn or none: the .tflite converter cannot put an encoder in a `tf.cond`.
        start = tf.reduce_max(aligned) > 0, tf.zeros([*shape_of(best), shape_of(source)[1]])
        _, attention = tf.while_loop(lambda wanted, _: wanted, attend, start)
        return found, attention

    def alphas(self, rows: tf.Tensor) -> tf.Tensor:
        """The strength of length normalisation in these rows' scores."""
        return tf.gather(self._options.alpha[:, 0], rows)

    def _listed(self, source: tf.Tensor, rows: tf.Tensor) -> Hypotheses:
        """A threshold or a narrow beam leaves little to list, so a second turn has neither."""
        options, threshold = self._options.take(rows), self._options.threshold or -DEAD
        wanted, wide = (tf.gather(x, rows) for x in (self._wanted, self._listing_beam))

        # A loop, so that the exported graph holds one search and not two.
        def turn(number: tf.Tensor, before: Hypotheses) -> tuple[tf.Tensor, Hypotheses]:
            first = tf.equal(number, 0)
            changed = options._replace(
                beam=tf.where(first, options.beam, wide),
                threshold=tf.fill(tf.shape(wanted), tf.where(first, threshold, -DEAD)),
            )
            ids, scores = self._search(source, changed)
            new = Hypotheses(ids, _first(_with_spares(wanted), scores))
            return number + 1, tf.cond(first, lambda: new, lambda: _led_by(before, new))

        narrower = tf.reduce_any(options.beam < wide) | bool(options.threshold)
        turns = tf.where(narrower, tf.minimum(tf.reduce_max(wanted), 2), 1)
        nothing = Hypotheses(source[:, None], tf.cast(source, tf.float32))
        shapes = tf.TensorShape([]), Hypotheses(*(tf.TensorShape([None] * n) for n in (3, 2)))
        _, found = tf.while_loop(lambda number, _: number < turns, turn, (0, nothing), shapes)
        ids, scores = (x[:, : self.n_best] for x in found)
        return Hypotheses(ids, _first(wanted, scores))


def _with_spares(n_best: tf.Tensor) -> tf.Tensor:
    """How many to find for a list, which leaves out those that outscore its first."""
    return tf.where(n_best > 1, n_best + _SPARES, n_best)


def _first(wanted: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.range(tf.shape(scores)[1])[None] < wanted, scores, DEAD)


def _led_by(leaders: Hypotheses, others: Hypotheses) -> Hypotheses:
    """The best of `leaders`, then those of `others` that rank below it."""
    time = tf.maximum(tf.shape(leaders.ids)[2], tf.shape(others.ids)[2])
    first, rest = (
        tf.pad(ids, [[0, 0], [0, 0], [0, time - tf.shape(ids)[2]]])
        for ids in (leaders.ids[:, :1], others.ids)
    )
    best = leaders.scores[:, :1]
    below = (others.scores <= best) & tf.reduce_any(tf.not_equal(rest, first), axis=2)
    pool = tf.concat([best, tf.where(below, others.scores, DEAD)], axis=1)
    scores, kept = tf.math.top_k(pool, tf.shape(others.scores)[1])
    return Hypotheses(tf.gather(tf.concat([first, rest], axis=1), kept, batch_dims=1), scores)
