"""The mixed objective (eq. 8 and 9), with GLEU as the reward."""

import dataclasses

import tensorflow as tf

from gnmt_tf.config import TrainingSettings
from gnmt_tf.models.network import Network
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.search.sampling import sample
from gnmt_tf.training.arithmetic import TrainingArithmetic
from gnmt_tf.training.objectives import piece_losses
from gnmt_tf.vocab.vocabulary import EOS, PAD

_ORDERS = 4
_SLACK = 6
"""A sample may be this many pieces longer than the batch's longest reference."""


def gleu(hypotheses: tf.Tensor, references: tf.Tensor) -> tf.Tensor:
    """Over the last axis of padded ids: clipped 1- to 4-gram matches / the larger n-gram count."""
    words = [ids > EOS for ids in (hypotheses, references)]
    pairs = [(hypotheses, hypotheses), (hypotheses, references)]
    # Entry i, j says that the same n-gram ends at i in the one and at j in the other.
    own, shared = (tf.equal(a[..., None], b[..., None, :]) & words[0][..., None] for a, b in pairs)
    matches, totals = 0.0, [0.0, 0.0]
    for order in range(_ORDERS):
        earlier = tf.linalg.band_part(tf.cast(own, tf.float32), -1, 0)
        occurrence, available = _count(earlier), _count(shared)
        matches += _count((occurrence > 0) & (occurrence <= available))
        totals = [t + tf.maximum(_count(w) - order, 0) for t, w in zip(totals, words, strict=True)]
        own, shared = (x[..., 1:, 1:] & x[..., :-1, :-1] for x in (own, shared))
    return tf.math.divide_no_nan(matches, tf.maximum(*totals))


def _count(x: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(x, tf.float32), -1)


def mixed_loss(
    model: Network,
    source: tf.Tensor,
    target: tf.Tensor,
    settings: TrainingSettings,
    seed: tf.Tensor,
) -> tf.Tensor:
    """A sum over sentences. Its gradient is that of eq. 9; its value, 1 - their mean GLEU."""
    n, (batch, width) = settings.samples, shape_of(target)
    with TrainingArithmetic(model).applied():
        samples = sample(model, source, n, width + _SLACK, seed)
    real = tf.cast(tf.not_equal(target[:, :1], PAD), tf.float32)
    rewards = gleu(samples, target[:, None])
    advantages = (rewards - tf.reduce_mean(rewards, 1, keepdims=True)) / n
    weights = real * tf.pad(
        advantages, [[0, 0], [0, 1]], constant_values=settings.likelihood_weight
    )

    scored = tf.concat([samples, tf.pad(target, [[0, 0], [0, _SLACK]])[:, None]], axis=1)
    scored = tf.reshape(scored, [batch * (n + 1), width + _SLACK])
    exact = dataclasses.replace(settings, label_smoothing=0.0, softmax_samples=0)
    losses = tf.reduce_sum(piece_losses(model, source, scored, exact, seed, n + 1), 1)
    surrogate = tf.reduce_sum(tf.reshape(weights, [-1]) * losses)
    return surrogate - tf.stop_gradient(surrogate) + tf.reduce_sum(real * (1 - rewards)) / n
