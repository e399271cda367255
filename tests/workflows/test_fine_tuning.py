"""Training that starts from a model."""

import json

import numpy as np
import pytest
import toy

from gnmt_tf import Translator, UserError
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.training.run import Run
from gnmt_tf.workflows.initialization import load_model
from gnmt_tf.workflows.train import refine, train


def test_the_included_model_learns_new_terms_and_keeps_what_it_knew(tuned, shipped):
    texts = ["The doctor buys my bicycle.", "The door is open."]
    expected = ["Le médecin achète mon biclouŵ.", "La porte est ouverte."]
    assert [result.text for result in Translator.load(tuned.path).translate(texts)] == expected
    before, after = (TextAssets.read(folder.extras) for folder in (shipped.folder, tuned))
    assert after.vocabulary.learned == (*before.vocabulary.learned, "ŵ")
    assert set(after.profile.alphabet) >= set(before.profile.alphabet)
    assert tuned.metadata()["languages"] == ["en", "fr"]


def test_the_starting_models_shape_is_fixed(toy_corpus, tmp_path):
    with pytest.raises(UserError, match="has encoder_layers 5, which cannot change"):
        train([toy_corpus], tmp_path, base="included", settings={"encoder_layers": 4})


def test_refining_keeps_the_starting_model_unless_dev_bleu_improves(tuned, tmp_path, monkeypatch):
    monkeypatch.setattr("gnmt_tf.workflows.train._exported", lambda run: None)
    corpus, run = [toy.write(tmp_path / "toy.tsv", toy.JARGON)], Run(tmp_path / "run")
    settings = {"steps": 2, "evaluations": 1, "batch_tokens": 30, "learning_rate": 50}
    refine(corpus, run.path, model=tuned.path, settings=settings)
    start, end = (json.loads(line) for line in run.log.read_text().splitlines())
    assert (start["step"], end["step"], end["quantized"]) == (0, 2, True)
    assert end["dev_bleu"] < start["dev_bleu"]
    models = (model.network.get_weights() for model in (run.best_model(), load_model(tuned.path)))
    assert all(map(np.array_equal, *models))
    with pytest.raises(UserError, match="another starting model"):
        refine(corpus, run.path, settings=settings)
