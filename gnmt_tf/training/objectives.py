"""The maximum-likelihood objective (eq. 7)."""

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
        logits = tf.nn.bias_add(model.softmax(features, among=ids), log_weights)
    else:
        logits = model.softmax(features)
    classes = tf.shape(logits)[1]
    floor = settings.label_smoothing / tf.cast(classes, tf.float32)
    smoothed = tf.one_hot(labels, classes, 1 - settings.label_smoothing + floor, floor)
    # The fused op's own gradient is cheaper than what tf.nn's wrapper asks for.
    losses, _ = tf.raw_ops.SoftmaxCrossEntropyWithLogits(features=logits, labels=smoothed)
    return tf.reduce_sum(losses * real)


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
