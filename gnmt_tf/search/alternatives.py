"""n-best lists for a search whose threshold would leave few hypotheses to list."""

from dataclasses import replace

import tensorflow as tf

from gnmt_tf.search.beam import DEAD, BeamSearch, Hypotheses


def with_alternatives(search: BeamSearch, source: tf.Tensor) -> Hypotheses:
    """The search's best translation, then those that rank below it with the threshold off."""
    n = search.n_best
    if not search.settings.threshold or (not tf.is_tensor(n) and n == 1):
        return search(source)
    best = replace(search, n_best=1)(source)
    wide = replace(search, settings=replace(search.settings, threshold=0))
    found: Hypotheses = tf.cond(tf.greater(n, 1), lambda: _led_by(best, wide(source)), lambda: best)
    return found


def _led_by(best: Hypotheses, others: Hypotheses) -> Hypotheses:
    time = tf.maximum(tf.shape(best.ids)[2], tf.shape(others.ids)[2])
    first, rest = (
        tf.pad(ids, [[0, 0], [0, 0], [0, time - tf.shape(ids)[2]]])
        for ids in (best.ids, others.ids)
    )
    below = (others.scores <= best.scores) & tf.reduce_any(tf.not_equal(rest, first), axis=2)
    pool = tf.concat([best.scores, tf.where(below, others.scores, DEAD)], axis=1)
    scores, kept = tf.math.top_k(pool, tf.shape(others.scores)[1])
    return Hypotheses(tf.gather(tf.concat([first, rest], axis=1), kept, batch_dims=1), scores)
