import functools

import numpy as np
import pytest
import tensorflow as tf

from gnmt_tf.layers.linear import seeded_weights
from gnmt_tf.layers.lstm_cell import ClippedLSTMCell, LSTMCell
from gnmt_tf.layers.recurrent import Recurrent
from gnmt_tf.training.arithmetic import TrainingArithmetic
from gnmt_tf.training.recurrence import lstm_sequence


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


@pytest.mark.parametrize("keep_gates", [True, False])
@pytest.mark.parametrize("kind", [ClippedLSTMCell, LSTMCell])
def test_the_written_gradient_equals_the_derived_one(kind, keep_gates):
    with seeded_weights(0):
        layer = Recurrent(kind(4, clip=0.6))  # low enough to clip often
        layer.build([None, None, 5])
    ours = outputs_and_gradients(layer, functools.partial(lstm_sequence, keep_gates=keep_gates))
    derived = outputs_and_gradients(layer, lambda *_: None)
    for one, other in zip(ours, derived, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)
