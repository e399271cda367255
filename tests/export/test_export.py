import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
import toy
from ai_edge_litert.interpreter import Interpreter
from networks import randomize

from gnmt_tf import Translator, UserError
from gnmt_tf.export.check import check
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import MAX_IDS
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.search.scoring import score
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer
from gnmt_tf.workflows.export import export
from gnmt_tf.workflows.train import train


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The shipped model, exported again by today's code with a glossary, after a version 7."""
    folder = tmp_path_factory.mktemp("models")
    (folder / "7").mkdir()
    glossary = toy.write(folder / "terms.tsv", [("bicycle", "biclou")])
    return export(None, folder, glossary=glossary, fixed_point=True)


def test_an_export_is_the_next_version_and_leaves_nothing_else(exported):
    assert sorted(path.name for path in exported.path.parent.iterdir()) == ["7", "8", "terms.tsv"]
    assert ModelFolder.find(exported.path.parent) == exported


@pytest.mark.parametrize("runtime", ["litert", "savedmodel"])
def test_a_glossary_is_baked_into_both_files(exported, runtime):
    translator = Translator.load(exported.path, runtime=runtime)
    assert "biclou" in translator.translate(["My brother sold his bicycle."])[0].text


def test_the_shipped_files_are_what_todays_code_exports(exported, shipped):
    texts = ["WE HAVE 3 CATS. Do you like <b>cats</b>?", *(s for s, _ in toy.PAIRS[::10])]
    for options in ({}, {"n_best": 3, "align": True}):
        again = Translator.load(exported.path).translate(texts, **options)
        assert again == shipped.translate(texts, **options)
    assert exported.warm_up_file.read_bytes() == shipped.folder.warm_up_file.read_bytes()


def test_a_glossary_term_is_aligned_with_its_translation(exported):
    source = "My brother sold his bicycle."
    [result] = Translator.load(exported.path).translate([source], align=True)
    assert ("bicycle", "biclou") in [(source[a], result.text[b]) for a, b in result.alignment]


def test_the_check_refuses_files_that_differ_from_the_model(shipped):
    model = TrainedModel.load(shipped.folder)
    randomize(model.network)
    with pytest.raises(UserError, match=r"export failed: .* off the model's"):
        check(shipped.folder, model, TranslationGraph(model.assets, {}), [b"Hello."])


def test_the_fixed_point_model_is_written_on_request_and_scores_ids(exported, tuned):
    assert not tuned.fixed_point.exists()
    model, files = TrainedModel.load(exported), [exported.path, exported.fixed_point]
    tokenizer = WordpieceTokenizer(model.assets.vocabulary)
    sides = (tokenizer.pad(side) for side in zip(*toy.PAIRS[::70], strict=True))
    source, target = (tf.pad(ids, [[0, 0], [0, MAX_IDS - ids.shape[1]]]) for ids in sides)
    expected = score(model.network, model.settings.search, source[:, :20], target[:, :20]).log_probs
    files = [tf.saved_model.load(str(path)) for path in files]
    lite = Interpreter(str(exported.tflite_file)).get_signature_runner("translation_probability")
    floats, fixed = (file.signatures["translation_probability"] for file in files)
    for signature, nats in [(lite, 0.1), (floats, 0.1), (fixed, 0.2)]:  # for about nine pieces
        found = signature(source=source, target=target)["log_probability"]
        np.testing.assert_allclose(found, expected, atol=nats)


def test_a_finished_run_without_a_model_exports_one_or_nothing(toy_corpus, tmp_path, monkeypatch):
    """With the paper's kind of network, so that additive attention and untied tables convert."""
    narrow = {"units": 16, "bidirectional_units": 16, "encoder_layers": 3, "decoder_layers": 3}
    options = {"preset": "gnmt", "settings": narrow | {"steps": 3, "evaluations": 1}}

    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("gnmt_tf.export.publish.convert", full_disk)
        with pytest.raises(OSError, match="No space"):
            train([toy_corpus], tmp_path, **options)
    assert not (tmp_path / "model").exists()
    assert train([toy_corpus], tmp_path, **options).path == tmp_path / "model" / "1"
    assert np.isfinite(Translator.load(tmp_path).translate(["The cat sees the key."])[0].score)


def test_a_damaged_or_newer_model_is_refused(shipped, tmp_path):
    folder = ModelFolder(tmp_path)
    shutil.copytree(shipped.folder.extras, folder.extras)
    folder.tflite_file.write_bytes(b"not a model")
    for runtime in ("litert", "savedmodel"):
        with pytest.raises(UserError, match="missing or damaged"):
            Translator.load(tmp_path, runtime=runtime)
    folder.metadata_file.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="format version 99: upgrade"):
        Translator.load(tmp_path)


def test_export_changes_search_settings_only(tmp_path):
    with pytest.raises(UserError, match="units is fixed by training"):
        export(None, tmp_path, settings={"units": 8})
