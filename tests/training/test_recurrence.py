import functools

import numpy as np
import pytest
import tensorflow as tf
from tf_keras.src.layers.rnn.lstm import standard_lstm

from gnmt_tf.layers.linear import seeded_weights
from gnmt_tf.layers.lstm_cell import ClippedLSTMCell, LSTMCell
from gnmt_tf.layers.recurrent import Recurrent
from gnmt_tf.training.arithmetic import TrainingArithmetic
from gnmt_tf.training.recurrence import keras_weights, lstm_sequence


def outputs_and_gradients(layer, recurrence):
    random = np.random.default_rng(0)
    x, c, m, weights = (
        tf.constant(random.normal(size=shape), tf.float32)
        for shape in [(3, 7, 5), (3, 4), (3, 4), (3, 7, 4)]
    )

    @tf.function(autograph=False)
    def run():
        with tf.GradientTape() as tape:
            tape.watch([x, c, m])
            with TrainingArithmetic(layer, tf.float32, recurrence).applied():
                outputs = layer(x, state=(c, m))
            loss = tf.reduce_sum(outputs * weights)
        return [outputs, *tape.gradient(loss, [x, c, m, *layer.trainable_weights])]

    return run()


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("kind", [ClippedLSTMCell, LSTMCell])
def test_the_written_gradient_equals_the_derived_one(kind, fused):
    with seeded_weights(0):
        layer = Recurrent(kind(4, clip=0.6))  # low enough to clip often
        layer.build([None, None, 5])
    recurrence = functools.partial(lstm_sequence, fused={} if fused else None)
    ours = outputs_and_gradients(layer, recurrence)
    derived = outputs_and_gradients(layer, lambda *_: None)
    for one, other in zip(ours, derived, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


def test_the_weights_for_cudnn_give_the_same_outputs_in_the_twin_of_its_kernel():
    def twin(cell, x, state):
        arguments = x, state.m, state.c, *keras_weights(cell)
        return standard_lstm(*arguments, None, True, False, None, False, True)[1]

    with seeded_weights(0):
        layer = Recurrent(LSTMCell(4, clip=1000))
        layer.build([None, None, 5])
    both = (outputs_and_gradients(layer, recurrence) for recurrence in (twin, lstm_sequence))
    for one, other in zip(*both, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)
