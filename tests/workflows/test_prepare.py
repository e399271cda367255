"""A data folder: made once, shared by runs, and enough to resume from."""

import json
import os

import pytest
import toy

from gnmt_tf import UserError
from gnmt_tf.data.folder import DataFolder
from gnmt_tf.data.reading import read_pairs
from gnmt_tf.data.store import PairStore
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.training.run import Run
from gnmt_tf.workflows.prepare import prepare
from gnmt_tf.workflows.train import train

BRIEF = {"steps": 1, "evaluations": 1}


@pytest.fixture(autouse=True)
def _without_export(monkeypatch):
    monkeypatch.setattr("gnmt_tf.export.publish.publish", lambda model, _: model)


def test_the_dev_split_goes_by_source_sentence(tmp_path):
    pairs = [*toy.PAIRS, *((source.upper()[:-1], target + "!") for source, target in toy.PAIRS)]
    read_pairs(folder := DataFolder(tmp_path), toy.write(tmp_path / "a.tsv", pairs), (), None)
    [dev], store = folder.dev().values(), PairStore(tmp_path)
    kept = store.read(range(len(store)))
    assert sorted(dev + kept) == sorted(pairs)
    assert len(dev) == 30
    assert not {s.upper().strip(".") for s, _ in dev} & {s.upper().strip(".") for s, _ in kept}


def test_runs_share_a_folder_without_its_corpus_and_score_each_dev_set(tmp_path, caplog):
    parts = {"a": toy.PAIRS[:200], "b": toy.PAIRS[200:], "x": toy.PAIRS[:2], "y": toy.PAIRS[-2:]}
    a, b, *dev = (toy.write(tmp_path / f"{name}.tsv", pairs) for name, pairs in parts.items())
    options = {"dev": dev, "preset": "tiny", "weights": {"b.tsv": 6}}
    data = prepare([a, b], tmp_path / "data", **options)
    assert prepare([a, b], data, **options) == data
    with pytest.raises(UserError, match="holds other files"):
        prepare(a, data)
    a.unlink()
    stored = {file: file.read_bytes() for file in data.iterdir()}

    caplog.set_level("INFO")
    train(data, (run := Run(tmp_path / "run")).path, preset="tiny", settings=BRIEF)
    assert "75.0%" in caplog.text
    assert "learned nothing useful" in caplog.text
    assert list(json.loads(run.log.read_text())["dev_sets"]) == list(map(str, dev))
    assert TextAssets.read(run.data.path).vocabulary == TextAssets.read(data).vocabulary

    model = train(data, tmp_path / "chars", preset="tiny", settings=BRIEF | {"segmenter": "char"})
    assert model.assets.vocabulary.segmenter == "char"
    assert {file: file.read_bytes() for file in data.iterdir()} == stored
    assert not run.data.has_pairs


def test_resuming_reads_the_corpus_only_if_its_file_has_changed(tmp_path):
    corpus, run = toy.write(tmp_path / "a.tsv", toy.PAIRS), tmp_path / "run"
    train(corpus, run, preset="tiny", settings=BRIEF)
    before = corpus.stat()
    corpus.write_bytes(corpus.read_bytes().replace(b"chat", b"chas"))
    with pytest.raises(UserError, match="another corpus"):
        train(corpus, run, preset="tiny", settings=BRIEF)
    corpus.write_bytes(b"\xff" * before.st_size)
    os.utime(corpus, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert train(corpus, run, preset="tiny", settings=BRIEF).training["step"] == 1
