import equations
import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras
from networks import randomize

from gnmt_tf.layers.attention import AdditiveAttention, DotAttention
from gnmt_tf.layers.dropout import Dropout
from gnmt_tf.layers.gru_cell import GRUCell
from gnmt_tf.layers.lstm_cell import ClippedLSTMCell, LSTMCell
from gnmt_tf.layers.recurrent import Recurrent


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    "runner", [Recurrent, lambda c: keras.layers.RNN(c, return_sequences=True)]
)
@pytest.mark.parametrize("delta", [0.3, 8.0])
def test_the_cell_follows_equations_10_and_11(runner, delta):
    cell, x = ClippedLSTMCell(5, clip=delta), normal(2, 9, 4)
    layer = runner(cell)
    layer(x)
    randomize(layer, scale=1.0)
    expected = [equations.lstm(cell, row, delta) for row in x]
    np.testing.assert_allclose(layer(x), expected, atol=1e-5)
    clipped = not np.allclose(expected[0], equations.lstm(cell, x[0], np.inf))
    assert clipped == (delta < 1)


@pytest.mark.parametrize(
    "runner", [Recurrent, lambda c: keras.layers.RNN(c, return_sequences=True)]
)
@pytest.mark.parametrize(
    ("make", "reference"),
    [
        (GRUCell, equations.gru),
        (lambda units: LSTMCell(units, clip=50), lambda *given: equations.ordinary_lstm(*given)[0]),
    ],
)
def test_the_other_cells_follow_their_equations(runner, make, reference):
    cell, x = make(5), normal(2, 9, 4)
    layer = runner(cell)
    layer(x)
    randomize(layer, scale=1.0)
    np.testing.assert_allclose(layer(x), [reference(cell, row) for row in x], atol=1e-5)


@pytest.mark.parametrize(
    ("layer", "reference"),
    [
        (AdditiveAttention(7), equations.additive_attention),
        (DotAttention(6, heads=3), equations.dot_attention),
    ],
)
def test_attention_follows_its_equation_and_ignores_padding(layer, reference):
    queries, source, lengths = normal(2, 3, 6), normal(2, 5, 6), [5, 2]
    mask = tf.sequence_mask(lengths)
    layer(queries, source, mask)
    randomize(layer)
    contexts, weights = layer(queries, source, mask)
    for row, step in np.ndindex(2, 3):
        context, weight = reference(layer, queries[row, step], source[row, : lengths[row]])
        np.testing.assert_allclose(contexts[row, step], context, atol=1e-5)
        np.testing.assert_allclose(weights[row, step, : lengths[row]], weight, atol=1e-5)
    assert not weights.numpy()[1, :, 2:].any()


def test_dropout_keeps_the_mean_and_acts_only_in_training():
    layer, ones = Dropout(0.25), tf.ones([200, 200])
    dropped = layer(ones, training=True).numpy()
    assert (dropped == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    np.testing.assert_array_equal(layer(ones), ones)
