"""Runs that each release trained on the toy corpus, with their exported models."""

import json
import shutil

import numpy as np
import pytest
import toy

from gnmt_tf import Translator, UserError
from gnmt_tf.folder import FORMAT_VERSION, ModelFolder
from gnmt_tf.formats import checkpoints
from gnmt_tf.models import weights
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.workflows.train import train

SOURCES, TARGETS = map(list, zip(*toy.PAIRS[::9], strict=True))
RELEASED = range(1, 1 + len(list(toy.ROOT.glob("tests/released/format-*"))))
every_version = pytest.mark.parametrize("version", RELEASED)


@pytest.fixture
def run(version, tmp_path):
    archive = toy.ROOT / "tests" / "released" / f"format-{version}.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    assert json.loads((tmp_path / "run" / "run.json").read_bytes())["format_version"] == version
    return tmp_path / "run"


def resume(toy_corpus, run, **changes):
    return train(toy_corpus, run, settings=toy.RELEASED | changes, languages=("en", "fr"))


@every_version
def test_the_model_translates_from_both_files(run, version):
    for runtime in ("litert", "savedmodel"):
        translator = Translator.load(run, runtime=runtime)
        assert [r.text for r in translator.translate(SOURCES)] == TARGETS
    translator = Translator.load(run)
    assert [r.text for r in translator.translate(SOURCES, n_best=2)] == TARGETS
    assert translator.translate(SOURCES)[0].confidence is None
    with pytest.raises(UserError, match="export this one again"):
        translator.translate(SOURCES, glossary={"cat": "matou"})
    if version < 3:
        with pytest.raises(UserError, match="no search signature: export it again"):
            translator.translate(SOURCES, align=True)


@every_version
def test_the_models_weights_can_be_trained_again(run):
    network = TrainedModel.load(ModelFolder.find(run)).network
    loaded = weights.values_of(weights.named_weights(network))
    for name, stored in checkpoints.load(run / "best.npz").arrays.items():
        np.testing.assert_array_equal(loaded[name], stored)


@every_version
def test_the_run_resumes_with_its_own_settings(run, version, toy_corpus, monkeypatch):
    with pytest.raises(UserError, match="started with units 16, not 8"):
        resume(toy_corpus, run, units=8, bidirectional_units=4)
    before = ModelFolder.find(run).metadata()["settings"]
    before = {k: v for k, v in before.items() if k != "variants"}
    if version > 1:  # an export takes a minute, and sees only the weights that were loaded
        monkeypatch.setattr("gnmt_tf.export.publish.publish", lambda model, _: model)
    model = resume(toy_corpus, run, steps=303)
    assert model.metadata()["training"]["step"] == 303
    assert model.metadata()["training"]["dev_bleu"] == 100
    assert model.metadata()["settings"].items() >= (before | {"steps": 303}).items()
    assert [r.text for r in Translator.load(run).translate(SOURCES)] == TARGETS
    assert not list(run.rglob("*.u16"))


@pytest.mark.parametrize("version", RELEASED[-1:])
def test_fine_tuning_resumes_after_an_upgrade_replaces_the_included_model(
    run, toy_corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr("gnmt_tf.export.publish.publish", lambda model, _: model)
    settings, tuned = {"evaluations": 1, "quantize": 0}, tmp_path / "tuned"
    with monkeypatch.context() as earlier:
        earlier.setattr("gnmt_tf.folder._SHIPPED", run / "model")
        train(toy_corpus, tuned, base="included", settings=settings | {"steps": 2})
    model = train(toy_corpus, tuned, base="included", settings=settings | {"steps": 4})
    assert checkpoints.load(tuned / "checkpoint.npz").notes["position"]["step"] == 4
    assert model.settings.model.units == toy.RELEASED["units"]


@pytest.mark.parametrize("version", RELEASED[-1:])
def test_a_later_format_is_refused(run, toy_corpus):
    for path in (run / "run.json", ModelFolder.find(run).metadata_file):
        path.write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    for use in (lambda: Translator.load(run), lambda: resume(toy_corpus, run)):
        with pytest.raises(UserError, match=f"version {FORMAT_VERSION + 1}: upgrade gnmt-tf"):
            use()
