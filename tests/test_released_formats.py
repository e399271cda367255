"""Runs that earlier releases trained on the toy corpus, each with its exported model."""

import shutil
from pathlib import Path

import pytest
import toy

from gnmt_tf import Translator, UserError
from gnmt_tf.workflows.train import train

ARCHIVES = sorted((Path(__file__).parent / "released").glob("*.tar.xz"))
SETTINGS = {"units": 16, "bidirectional_units": 8, "readout_units": 16, "augment": False}
SETTINGS |= {"steps": 300, "batch_tokens": 500, "evaluations": 1, "learning_rate": 0.02}
SOURCES, TARGETS = map(list, zip(*toy.PAIRS[::9], strict=True))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def run(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    return tmp_path / "run"


def test_the_model_translates_from_both_files(run):
    translator = Translator.load(run)
    # These .tflite files have no n-best lists, so that call goes to the SavedModel.
    for n_best in (1, 2):
        assert [r.text for r in translator.translate(SOURCES, n_best=n_best)] == TARGETS
    with pytest.raises(UserError, match="no search signature: export it again"):
        translator.translate(SOURCES, align=True)


def test_the_run_resumes_with_its_own_settings_and_exports(run, toy_corpus):
    options = {"languages": ("en", "fr")}
    with pytest.raises(UserError, match="started with units 16, not 8"):
        train(
            [toy_corpus], run, settings=SETTINGS | {"units": 8, "bidirectional_units": 4}, **options
        )
    before = Translator.load(run).folder.metadata()["settings"]
    model = train([toy_corpus], run, settings=SETTINGS | {"steps": 303}, **options)
    assert model.metadata()["training"]["step"] == 303
    assert model.metadata()["settings"].items() >= (before | {"steps": 303}).items()
    assert [r.text for r in Translator.load(model.path).translate(SOURCES)] == TARGETS
