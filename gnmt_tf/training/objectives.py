"""The maximum-likelihood objective (eq. 7)."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.config import TrainingSettings
from gnmt_tf.layers.arithmetic import Arithmetic
from gnmt_tf.layers.residual import placed
from gnmt_tf.models.network import Network
from gnmt_tf.vocab.vocabulary import BOS, PAD


class Imitation(NamedTuple):
    """While `weight` is above 0, another network's probabilities take the labels' place."""

    network: Network
    arithmetic: Arithmetic
    weight: tf.Tensor

    def probabilities(
        self, source: tf.Tensor, previous: tf.Tensor, ids: tf.Tensor, log_weights: tf.Tensor
    ) -> tf.Tensor:
        """[pieces, ids], or zeros when they are not wanted."""

        def imitated() -> tf.Tensor:
            with self.arithmetic.applied():
                features = self.network.teacher_force(source, previous, training=False)
                logits = self.network.softmax(features, among=self.network.softmax.outputs(ids))
            return tf.reshape(tf.nn.softmax(logits + log_weights), shape)

        shape = [tf.size(previous), tf.size(ids)]
        return tf.stop_gradient(tf.cond(self.weight > 0, imitated, lambda: tf.zeros(shape)))


def piece_losses(
    model: Network,
    source: tf.Tensor,
    target: tf.Tensor,
    settings: TrainingSettings,
    seed: tf.Tensor,
    copies: int = 1,
    imitation: Imitation | None = None,
) -> tf.Tensor:
    """The label-smoothed -log P of each piece of `target`, and 0 for its padding.

    `seed` is int [2]. `target` has `copies` rows for each source.
    """
    previous = tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=BOS)
    features = model.teacher_force(source, previous, training=True, copies=copies)
    features, labels = tf.reshape(features, [-1, features.shape[-1]]), tf.reshape(target, [-1])
    ids, log_weights = tf.range(model.vocabulary_size), tf.zeros([model.vocabulary_size])
    if 0 < settings.softmax_samples < model.vocabulary_size:
        ids, labels, log_weights = _sample(labels, model.vocabulary_size, settings, seed)
    soft = imitation.probabilities(source, previous, ids, log_weights) if imitation else None

    # Each device takes every nth class, and sends back a few numbers for each piece.
    shards, n = [], len(model.devices)
    for first, device in enumerate(model.devices):
        with placed(device):
            logits = model.softmax(features, among=model.softmax.outputs(ids[first::n]))
            logits = tf.nn.bias_add(logits, log_weights[first::n])
            here = tf.equal(labels % n, first)
            summary = _fusible_summary if settings.xla else _summary
            log_total, picked, total = summary(logits, tf.where(here, labels // n, 0))
            imitated = [] if soft is None else [tf.reduce_sum(soft[:, first::n] * logits, 1)]
            shards.append(tf.stack([log_total, tf.where(here, picked, 0.0), total, *imitated]))
    log_totals, picked, totals, *imitated = tf.unstack(tf.stack(shards, axis=2))
    mean = tf.reduce_sum(totals, 1) / tf.cast(tf.size(ids), tf.float32)
    smoothing = settings.label_smoothing
    wanted = (1 - smoothing) * tf.reduce_sum(picked, 1) + smoothing * mean
    log_total = tf.reduce_logsumexp(log_totals, 1)
    losses = log_total - wanted
    if imitation:
        weighted = imitation.weight * (log_total - tf.reduce_sum(imitated[0], 1))
        losses = tf.where(imitation.weight > 0, weighted, losses)
    return tf.reshape(losses, tf.shape(target)) * tf.cast(tf.not_equal(target, PAD), tf.float32)


def _summary(logits: tf.Tensor, labels: tf.Tensor) -> list[tf.Tensor]:
    """Each row's log-sum-exp, label's logit and sum. TensorFlow's fused loss is thrice as slow."""
    places = tf.stack([tf.range(tf.size(labels)), labels], axis=1)

    @tf.custom_gradient
    def summary(logits: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., tf.Tensor]]:
        probs = tf.nn.softmax(logits)
        # The likeliest class's probability cannot underflow, so it gives a safe normaliser.
        log_total = tf.reduce_max(logits, 1) - tf.math.log(tf.reduce_max(probs, 1))

        def gradient(of_log_total: tf.Tensor, of_label: tf.Tensor, of_sum: tf.Tensor) -> tf.Tensor:
            everywhere = probs * of_log_total[:, None] + of_sum[:, None]
            return tf.tensor_scatter_nd_add(everywhere, places, of_label)

        return [log_total, tf.gather_nd(logits, places), tf.reduce_sum(logits, 1)], gradient

    return list(summary(logits))


def _fusible_summary(logits: tf.Tensor, labels: tf.Tensor) -> list[tf.Tensor]:
    """The same, in ops that XLA fuses, so that it stores no probabilities."""
    own = tf.equal(tf.range(logits.shape[1]), labels[:, None])
    picked = tf.reduce_sum(logits * tf.cast(own, logits.dtype), 1)
    return [tf.reduce_logsumexp(logits, 1), picked, tf.reduce_sum(logits, 1)]


def _sample(
    labels: tf.Tensor, vocabulary_size: int, settings: TrainingSettings, seed: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The batch's own ids, and a uniform sample of the others that is weighted to stand for all.

    Returns those ids, the labels as places among them, and each one's log-weight.
    """
    own, places = tf.unique(labels)
    draws = tf.random.stateless_uniform([vocabulary_size], seed)
    draws = tf.tensor_scatter_nd_update(draws, own[:, None], tf.fill(tf.shape(own), -1.0))
    others = vocabulary_size - tf.size(own)
    count = tf.minimum(settings.softmax_samples, others)
    log_weight = tf.math.log(tf.cast(others / tf.maximum(count, 1), tf.float32))
    log_weights = tf.concat([tf.zeros(tf.shape(own)), tf.fill([count], log_weight)], axis=0)
    return tf.concat([own, tf.math.top_k(draws, count).indices], axis=0), places, log_weights
