"""The maximum-likelihood objective (eq. 7)."""

from collections.abc import Callable

import tensorflow as tf

from gnmt_tf.config import TrainingSettings
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.text.vocabulary import BOS, PAD


def cross_entropy(
    model: GNMT, source: tf.Tensor, target: tf.Tensor, settings: TrainingSettings, seed: tf.Tensor
) -> tf.Tensor:
    """The label-smoothed loss, summed over the target's pieces. `seed` is int [2]."""
    previous = tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=BOS)
    features = model.teacher_force(source, previous, training=True)
    features, labels = tf.reshape(features, [-1, features.shape[-1]]), tf.reshape(target, [-1])
    real = tf.cast(tf.not_equal(labels, PAD), tf.float32)
    if 0 < settings.softmax_samples < model.vocabulary_size:
        ids, labels, log_weights = _sample(labels, model.vocabulary_size, settings, seed)
        logits = tf.nn.bias_add(
            model.softmax(features, among=model.softmax.outputs(ids)), log_weights
        )
    else:
        logits = model.softmax(features)
    return _smoothed_loss(logits, labels, real, settings.label_smoothing)


def _smoothed_loss(
    logits: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, smoothing: float
) -> tf.Tensor:
    """The weighted sum over rows. TensorFlow's fused op takes three times as long on a CPU."""
    places = tf.stack([tf.range(tf.size(labels)), labels], axis=1)
    floor = smoothing / tf.cast(tf.shape(logits)[1], tf.float32)

    @tf.custom_gradient
    def loss(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        probs = tf.nn.softmax(logits)
        # The likeliest class's probability cannot underflow, so it gives a safe normaliser.
        log_total = tf.reduce_max(logits, 1) - tf.math.log(tf.reduce_max(probs, 1))
        wanted = (1 - smoothing) * tf.gather_nd(logits, places) + floor * tf.reduce_sum(logits, 1)

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            peaks = tf.fill(tf.shape(labels), 1 - smoothing)
            errors = tf.tensor_scatter_nd_sub(probs - floor, places, peaks)
            return errors * (upstream * weights)[:, None]

        return tf.reduce_sum((log_total - wanted) * weights), gradient

    return loss(logits)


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
