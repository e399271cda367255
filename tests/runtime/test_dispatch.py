"""How rows become calls, and which model answers them."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import toy
from hypothesis import example, given
from hypothesis import strategies as st

from gnmt_tf import Translator, UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.signatures import CALL_BYTES, DEFAULT
from gnmt_tf.runtime.dispatch import dispatch
from gnmt_tf.runtime.litert import LiteEngine

SIZES = st.integers(0, 20) | st.integers(0, 2000)


@given(sizes=st.lists(st.tuples(SIZES, SIZES), min_size=1, max_size=200), threads=st.integers(1, 3))
@example(sizes=[(600, 600), *[(3, 3)] * 600], threads=1)
@example(sizes=[(1, 1000), (1000, 1)] * 50, threads=2)
def test_no_call_of_pairs_is_padded_past_its_bound(sizes, threads):
    padded = []

    def call(rows):
        longest = sum(max(map(len, rows[side])) for side in ("source", "target"))
        padded.append(len(rows["source"]) * longest)
        return {"sizes": [(len(a), len(b)) for a, b in zip(*rows.values(), strict=True)]}

    pairs = {"source": [b"a" * a for a, _ in sizes], "target": [b"b" * b for _, b in sizes]}
    assert dispatch(call, pairs, threads=threads, shares=threads) == {"sizes": sizes}
    assert max(padded) <= 1.5 * CALL_BYTES


def test_a_failure_in_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        dispatch(lambda _: 1 / 0, {"text": [b"a" * 5000] * 9}, threads=2)


@pytest.fixture
def other(tmp_path):
    """An old model, whose .tflite cannot score: its SavedModel is loaded only when it is needed."""
    archive = toy.ROOT / "tests/released/format-3.tar.xz"
    shutil.unpack_archive(archive, tmp_path / "other", filter="data")
    return ModelFolder.find(tmp_path / "other" / "run").path


@pytest.mark.parametrize("change", ["link", "working folder"])
def test_one_translator_answers_from_one_model(change, other, shipped, tmp_path, monkeypatch):
    for name, model in {"a": other, "b": shipped.folder.path}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "current").symlink_to(model)
    monkeypatch.chdir(tmp_path / "a")
    translator, texts = Translator.load("current", threads=4), ["Where is the station?"] * 400
    [expected] = translator.translate(texts[:1])
    if change == "link":
        (tmp_path / "b" / "current").replace("current")
    else:
        monkeypatch.chdir(tmp_path / "b")
    assert {one.text for one in translator.translate(texts)} == {expected.text}
    pair = [(texts[0], "Où est la gare ?")]
    assert translator.score(pair)[0].pieces != shipped.score(pair)[0].pieces


def test_a_folder_that_is_replaced_is_not_mixed_with_the_one_that_was_loaded(other, shipped):
    translator, texts = Translator.load(other, threads=4), ["Where is the station?"] * 400
    [expected] = translator.translate(texts[:1])
    shutil.rmtree(other)
    shutil.copytree(shipped.folder.path, other)
    assert {one.text for one in translator.translate(texts)} == {expected.text}
    with pytest.raises(UserError, match="has changed: load the model again"):
        translator.score([("a", "b")])


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (None, {"runtime": "xla", "threads": 1}, "threads cannot limit"),
        (["included"] * 2, {"threads": 1}, "threads cannot limit"),
        ("grpc://127.0.0.1:1/a", {"threads": 1}, "its own runtime and threads"),
        (None, {"timeout": 5}, "for a server's address"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(model, options, cause):
    with pytest.raises(UserError, match=cause):
        Translator.load(model, **options)


def test_many_threads_share_an_interpreter_for_each_core(shipped):
    engine, texts = LiteEngine(shipped.folder, threads=2), {"text": [b"Where is the station?"] * 9}
    with ThreadPoolExecutor(12) as callers:
        answers = list(callers.map(engine.run, [DEFAULT] * 36, [texts] * 36))
    assert answers == answers[:1] * 36
    assert len(engine._idle) <= 2
