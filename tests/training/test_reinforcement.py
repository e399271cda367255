import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras
from hypothesis import given
from hypothesis import strategies as st
from networks import Stepper, network, padded
from nltk.translate.gleu_score import sentence_gleu

from gnmt_tf.config import SearchSettings, Settings
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.search.sampling import sample
from gnmt_tf.search.scoring import score
from gnmt_tf.training.reinforcement import gleu
from gnmt_tf.training.schedules import Phase, Scheduled
from gnmt_tf.vocab.vocabulary import BOS, EOS, PAD

SENTENCES = st.lists(st.integers(3, 6), max_size=12)


@given(pairs=st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=4))
def test_gleu_equals_nltks(pairs):
    sides = (padded([[*ids, EOS] for ids in side]) for side in zip(*pairs, strict=True))
    expected = [sentence_gleu([reference], hypothesis) for hypothesis, reference in pairs]
    np.testing.assert_allclose(gleu(*sides), expected, atol=1e-6)


def test_repetition_is_not_free():
    assert float(gleu(*map(tf.constant, ([3, 4, 5, 6] * 10, [3, 4, 5, 6])))) == pytest.approx(
        10 / 154
    )


def test_samples_come_as_often_as_the_model_says():
    model, source = network("tiny", 5), padded([[3, 4, EOS]])
    for piece in (PAD, BOS):
        model.softmax.bias[piece].assign(-30.0)
    [drawn] = sample(model, source, 4000, 3, tf.constant([0, 0])).numpy()
    distinct, counts = np.unique(drawn, axis=0, return_counts=True)
    scored = score(
        model, SearchSettings(), tf.tile(source, [len(distinct), 1]), tf.constant(distinct)
    )
    assert len(distinct) > 4
    np.testing.assert_allclose(counts / 4000, np.exp(scored.log_probs), atol=0.025)


def test_the_reward_alone_raises_gleu_on_a_copying_task():
    keras.utils.set_random_seed(0)
    shape = {"units": 16, "bidirectional_units": 8, "readout_units": 16}
    settings = Settings.from_preset("tiny").override(shape)
    model, random = GNMT(settings.model, 9), np.random.default_rng(0)

    def batch(rows):
        return [
            np.hstack([random.integers(3, 9, (rows, 4)), np.full((rows, 1), EOS)]).astype("i4")
        ] * 2

    def mean_gleu():
        return float(tf.reduce_mean(gleu(sample(model, held, 4, 8, [0, 0]), held[:, None])))

    held, step = tf.constant(batch(100)[0]), Stepper(model, settings.training)
    for number in range(25):
        step(*batch(32), number, Scheduled(1e-2, 1.0))
    before = mean_gleu()
    recipe = Settings.from_preset("refine", recipes=True).override({"likelihood_weight": 0})
    step = Stepper(model, recipe.training)
    for number in range(120):
        step(*batch(8), number, Scheduled(0.3, 1.0), Phase(sgd=True))
    assert mean_gleu() > before + 0.1
