"""The earlier systems and ensembles, and each architecture and segmenter from text to export."""

import dataclasses
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import equations
import numpy as np
import pytest
import tensorflow as tf
import toy
from networks import Stepper, network, padded, weights_in

from gnmt_tf import Translator, UserError
from gnmt_tf.config import SearchSettings, Settings
from gnmt_tf.layers.rows import Rows
from gnmt_tf.models.ensemble import Ensemble
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.search.beam import BeamSearch
from gnmt_tf.search.scoring import score
from gnmt_tf.training.schedules import Phase, Scheduled
from gnmt_tf.vocab.vocabulary import BOS, EOS
from gnmt_tf.workflows.export import export
from gnmt_tf.workflows.inspect import inspect
from gnmt_tf.workflows.train import train

SOURCES, PREVIOUS = [[5, 9, 3, 7, EOS], [4, EOS]], [[BOS, 6, 8, 3], [BOS, 11, 4, 4]]
FORTY = toy.PAIRS[::7][:40]
ENGLISH, FRENCH = map(list, zip(*FORTY, strict=True))
RUNS = {
    "seq2seq": {"architecture": "seq2seq", "cell": "lstm", "segmenter": "mixed"}
    | {"tie_embeddings": False, "vocabulary_size": 330, "source_vocabulary_size": 320}
    # At tiny's clip of 1, a saturated summary can leave two sentences alike.
    | {"clip": 8, "initial_clip": 8},
    "rnn-encdec": {"architecture": "rnn-encdec", "segmenter": "char", "embedding_units": 32},
    "gnmt": {"cell": "gru", "segmenter": "word"},
}


@pytest.mark.parametrize(
    ("preset", "reference"),
    [("seq2seq", equations.sutskever_logits), ("rnn-encdec", equations.cho_logits)],
)
def test_a_papers_preset_is_its_network_whatever_the_padding(preset, reference):
    model = network(preset, 12)
    logits = model((padded(SOURCES), padded(PREVIOUS)))
    for row in range(2):
        expected = reference(model, SOURCES[row], PREVIOUS[row])
        np.testing.assert_allclose(logits[row], expected, atol=2e-4)


def lstm(inputs, units):
    return 4 * units * (inputs + units + 1)


def test_the_papers_presets_have_their_numbers_of_weights():
    expected = {
        "seq2seq": 384_112_000,
        # Tables and bias; two GRUs; V and V'; the maxout layer; the low-rank factor.
        "rnn-encdec": 4_515_000 + 3000 * (1101 + 2101) + 2_002_000 + 1000 * 2101 + 50_000,
        "gnmt": 32_000 * 3073 + 9 * lstm(1024, 1024) + 8 * lstm(2048, 1024) + 1024 * 2050,
    }
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        assert dict(zip(expected, apart.map(weights_in, expected), strict=True)) == expected


@pytest.mark.parametrize(("preset", "rate"), [("seq2seq", 0.7), ("rnn-encdec", 1.0)])
def test_a_papers_optimiser_lowers_the_loss(preset, rate):
    model, recipe = network(preset, 12, embedding_units=0), Settings.from_preset(preset).training
    step, target = Stepper(model, recipe), padded([[6, 8, EOS], [11, EOS]])
    phase = Phase(sgd=recipe.optimizer == "sgd")
    losses = [step(padded(SOURCES), target, n, Scheduled(rate, 50.0), phase)[0] for n in range(60)]
    assert losses[-1] < losses[0] / 2


def test_an_ensemble_searches_the_mean_of_its_members_probabilities():
    members = [network("tiny", 12, architecture=name) for name in RUNS]
    together, source, first = Ensemble(members), padded(SOURCES), tf.constant([BOS, BOS])

    def first_step(model):
        logits, _, attention = model.step(first, *reversed(model.encode(source)), Rows.every(2, 1))
        return tf.nn.softmax(logits), attention

    probs, attention = zip(*map(first_step, members), strict=True)
    np.testing.assert_allclose(first_step(together)[0], np.mean(probs, axis=0), atol=1e-6)
    np.testing.assert_allclose(first_step(together)[1], attention[-1])
    for model in (together, members[0]):
        found = BeamSearch(model, SearchSettings())(source)
        forced = score(model, SearchSettings(), source, found.ids[:, 0])
        np.testing.assert_allclose(found.scores[:, 0], forced.scores, atol=1e-4)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, done = tmp_path_factory.mktemp("runs"), {}
    corpus = toy.write(folder / "forty.tsv", FORTY)

    def run(name):
        if name not in done:
            settings = RUNS[name] | {"steps": 400, "evaluations": 1}
            done[name] = train([corpus], folder / name, preset="tiny", settings=settings)
        return done[name]

    return run


def texts(translator, sources=ENGLISH, **options):
    return [result.text for result in translator.translate(sources, **options)]


@pytest.mark.parametrize("name", RUNS)
def test_forty_pairs_are_learned_by_heart_and_translated_from_the_export(trained, name):
    translator = Translator.load(trained(name).path, runtime="litert")
    assert texts(translator) == texts(translator, n_best=2) == FRENCH
    if name == "gnmt":
        assert texts(translator, align=True) == FRENCH
        assert translator.translate(ENGLISH[:1], align=True)[0].alignment
        return
    for option in ("align", "beta"):
        with pytest.raises(UserError, match=f"{option} needs a model with attention"):
            texts(translator, **{option: 1})


def test_without_a_tflite_the_saved_model_translates_and_scores(trained, tmp_path):
    copy = shutil.copytree(trained("seq2seq").path, tmp_path / "1")
    (copy / "assets.extra" / "model.tflite").unlink()
    translator = Translator.load(copy)
    assert texts(translator) == FRENCH
    right, wrong = translator.score([FORTY[0], (ENGLISH[0], FRENCH[1])])
    assert wrong.log_probability + 3 < -1 < right.log_probability
    assert inspect(copy)["tflite_signatures"] == {}


def test_models_decode_together_and_export_as_one(trained, tmp_path):
    twice = [trained("rnn-encdec").path] * 2
    assert texts(Translator.load(twice)) == FRENCH
    folder = export(twice, tmp_path)
    assert texts(Translator.load(folder.path)) == FRENCH
    assert inspect(folder.path)["networks"] == len(TrainedModel.load(folder).members) == 2
    with pytest.raises(UserError, match="ensemble cannot be trained"):
        train([], tmp_path / "run", base=folder.path)


def test_models_that_differ_in_vocabulary_or_direction_make_no_ensemble(trained, shipped):
    with pytest.raises(UserError, match="vocabularies differ"):
        Translator.load([trained("gnmt").path, trained("rnn-encdec").path])
    model = TrainedModel.load(shipped.folder)
    with pytest.raises(UserError, match="different languages"):
        TrainedModel.ensemble([model, dataclasses.replace(model, languages=("fr", "en"))])
