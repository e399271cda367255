"""The layers and networks in a user's own Keras code."""

import json

import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras

from gnmt_tf import layers
from gnmt_tf.config import ModelSettings
from gnmt_tf.models import GNMT, Ensemble, RNNEncoderDecoder, Seq2Seq
from gnmt_tf.vocab.vocabulary import BOS, EOS

SHAPE = ModelSettings(
    units=16, bidirectional_units=8, encoder_layers=2, decoder_layers=2, init_range=0
)
SOURCE = np.pad(
    np.random.default_rng(0).integers(3, 12, (16, 3)), [(0, 0), (0, 1)], constant_values=EOS
)
SOURCE[0, 2:] = EOS, 0
PREVIOUS = np.pad(SOURCE[:, :-1], [(0, 0), (1, 0)], constant_values=BOS)
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0)


def every_layer():
    ids = keras.Input([None], dtype="int32")
    embedding = layers.Embedding(12, 8)
    both = layers.Bidirectional(layers.ClippedLSTMCell(4, clip=2), layers.GRUCell(4))
    x = source = layers.Residual(both, dropout=0.1)(embedding(ids))
    x = layers.Residual(layers.Recurrent(layers.LSTMCell(8)), normalized=True, clip=3)(x)
    x = keras.layers.RNN(layers.ClippedLSTMCell(8), return_sequences=True)(x)
    for attention in (layers.AdditiveAttention(8), layers.DotAttention(8, heads=2)):
        context, _ = attention(x, source, ids > 0)
        x = layers.Readout(8, 16)(x, context)
    x = layers.Clip(5)(layers.Dropout(0.1)(layers.Maxout(8)(layers.Linear(6, use_bias=False)(x))))
    return keras.Model(ids, layers.SoftmaxLayer(embedding, clip=9)(x)), SOURCE


def network(kind):
    return lambda: (kind(SHAPE, 12), (SOURCE, PREVIOUS))


@pytest.mark.parametrize(
    "make",
    [every_layer, *map(network, (GNMT, Seq2Seq, RNNEncoderDecoder))],
    ids=["layers", "gnmt", "seq2seq", "rnn-encdec"],
)
def test_a_model_fits_and_comes_back_from_a_file(make, tmp_path):
    keras.utils.set_random_seed(0)
    model, inputs = make()
    model.compile(keras.optimizers.Adam(0.02), LOSS)
    losses = model.fit(inputs, SOURCE, epochs=30, verbose=0).history["loss"]
    assert losses[-1] < 0.8 * losses[0]

    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded(inputs), model.predict(inputs, verbose=0), atol=1e-4)
    assert loaded.count_params() == model.count_params()
    assert loaded.optimizer.iterations == 30

    copy = type(model).from_config(json.loads(json.dumps(model.get_config())))
    assert copy(inputs).shape == (*SOURCE.shape, 12)
    assert {tuple(w.shape) for w in copy.weights} == {tuple(w.shape) for w in model.weights}


class Tagger(GNMT):
    def __init__(self, settings, tags):
        super().__init__(settings, 12)
        self.head = Scaled(tags, gain=3.0, use_bias=False)

    def call(self, inputs, training=False):
        return self.head(super().call(inputs, training))


class Scaled(layers.Linear):
    def __init__(self, *args, gain, **others):
        super().__init__(*args, **others)
        self.gain = gain

    def call(self, x):
        return self.gain * super().call(x)


def test_subclasses_come_back_with_their_own_arguments_and_layers(tmp_path):
    expected = (model := Tagger(SHAPE, 5))((SOURCE, PREVIOUS))
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded((SOURCE, PREVIOUS)), expected)


def test_a_cell_that_is_used_again_keeps_its_weights():
    cell, x = layers.GRUCell(4), tf.ones([2, 3, 5])
    expected = keras.layers.RNN(cell, return_sequences=True)(x)
    np.testing.assert_allclose(layers.Recurrent(cell)(x), expected, atol=1e-6)


def test_an_ensemble_gives_the_mean_probability_and_can_be_saved(tmp_path):
    members, inputs = [GNMT(SHAPE, 12), Seq2Seq(SHAPE, 12)], (SOURCE, PREVIOUS)
    Ensemble(members).save(tmp_path / "both.keras")
    loaded = keras.models.load_model(tmp_path / "both.keras")
    mean = sum(tf.nn.softmax(member(inputs)) for member in members) / 2
    np.testing.assert_allclose(tf.exp(loaded(inputs)), mean, atol=1e-6)
