"""The shipped model in TF Serving's own C++ loader, and under its rules for batching."""

import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import MAX_IDS, MAX_ROW_BYTES, Status
from gnmt_tf.formats.messages import dimensions, read_signatures
from gnmt_tf.formats.signatures import SEARCH_VIEWS, joined, row_count, take
from gnmt_tf.runtime.interpreter import LiteWorker

FOLDER = ModelFolder.find()
SIGNATURES = read_signatures(FOLDER.path)
LONG = b"My brother thinks that we should leave early. We have 2 <b>dogs</b>."
TEXTS = [b"The door is open.", b"caf\xe9", LONG, b"", b"a" * (MAX_ROW_BYTES + 1), b"You are tired."]
# Each row stands for another client. Some send bad text or options.
COLUMNS = {
    "text": TEXTS,
    "beam": [0, 2, 6, 999, 1, -5],
    "n_best": [1, 2, 3, 4, -1, 999],
    "alpha": [-1.0, 0.5, 0.0, math.inf, 1.0, math.nan],
    "beta": [-1.0, 0.5, 0.2, math.nan, 1e30, 0.0],
    "align": [True, True, True, True, True, False],
    "source": TEXTS,
    "target": [b"La porte est ouverte.", b"a", b"Nous avons 2 chiens.", b"", b"a", b"\xff"],
}
IDS = [row + [0] * (MAX_IDS - len(row)) for row in ([300, 2], [10**9], [400] * 9, [], [-1], [2])]
REQUESTS = {
    name: {key: IDS if name == "translation_probability" else COLUMNS[key] for key in one.inputs}
    for name, one in SIGNATURES.items()
}


def warm_up_requests():
    for record in tf.data.TFRecordDataset(str(FOLDER.warm_up_file)).as_numpy_iterator():
        request = PredictionLog.FromString(record).predict_log.request
        inputs = {key: tf.make_ndarray(x).tolist() for key, x in request.inputs.items()}
        yield request.model_spec.signature_name, inputs


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """By signature and part: a row's number, "merged", "empty" or "warm-up"."""
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("needs Linux and g++")
    scratch = tmp_path_factory.mktemp("loader")
    build = ["g++", Path(__file__).with_name("loader.cc"), "-w", "-o", scratch / "loader"]
    build += [*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags()]
    subprocess.run(
        [*build, "-l:libtensorflow_cc.so.2", f"-Wl,-rpath,{tf.sysconfig.get_lib()}"], check=True
    )

    calls = {(name, "warm-up"): inputs for name, inputs in warm_up_requests()}
    for name, inputs in REQUESTS.items():
        calls |= {(name, "merged"): inputs, (name, "empty"): take(inputs, [])}
        calls |= {(name, row): take(inputs, [row]) for row in range(len(TEXTS))}
    folders = {key: scratch / "calls" / str(n) / key[0] for n, key in enumerate(calls)}
    for key, folder in folders.items():
        folder.mkdir(parents=True)
        for name, rows in calls[key].items():
            info = SIGNATURES[key[0]].inputs[name]
            values = np.array(rows, tf.as_dtype(info.dtype).as_numpy_dtype)
            tensor = tf.make_tensor_proto(
                values.reshape(len(rows), *dimensions(info)[1:]), info.dtype
            )
            (folder / f"{name}.in").write_bytes(tensor.SerializeToString())
    ops = Path(tensorflow_text.__file__).parent.glob("python/ops/_*.so")
    subprocess.run(
        [scratch / "loader", FOLDER.path, scratch / "calls", *ops], check=True, timeout=600
    )

    def read(file):
        return tf.make_ndarray(TensorProto.FromString(file.read_bytes())).tolist()

    return {key: {f.stem: read(f) for f in folder.glob("*.out")} for key, folder in folders.items()}


def assert_alike(got, expected, tolerance):
    assert got.keys() == expected.keys()
    for name, column in expected.items():
        if np.array(column).dtype == float:
            np.testing.assert_allclose(got[name], column, atol=tolerance, err_msg=name)
        else:
            assert got[name] == column, name


def test_every_tensor_has_the_batch_first_and_a_fixed_shape_behind_it():
    assert len(SIGNATURES) == 6
    for one in SIGNATURES.values():
        for batch, *rest in map(dimensions, [*one.inputs.values(), *one.outputs.values()]):
            assert batch == -1
            assert -1 not in rest


@pytest.mark.parametrize("name", SIGNATURES)
def test_merged_and_separate_requests_get_equal_answers(answers, name):
    separate = joined(answers[name, row] for row in range(len(TEXTS)))
    assert_alike(answers[name, "merged"], separate, 1e-4)
    assert answers[name, "empty"] == {output: [] for output in SIGNATURES[name].outputs}


def test_only_the_bad_rows_are_flagged(answers):
    for name in ("serving_default", *SEARCH_VIEWS):
        assert answers[name, "merged"]["status"] == [
            0,
            Status.INVALID_UTF8,
            0,
            0,
            Status.TOO_LONG,
            0,
        ]
    assert answers["serving_default", "merged"]["translation"][0] == b"La porte est ouverte."
    assert answers["score", "merged"]["status"] == [0, 3, 0, 0, 1, 3]
    log_probs = answers["translation_probability", "merged"]["log_probability"]
    assert np.isfinite(log_probs).tolist() == [True, False, True, False, False, True]


def test_the_warm_up_runs_every_signature_that_takes_text(answers):
    warmed = {name: outputs for (name, part), outputs in answers.items() if part == "warm-up"}
    assert warmed.keys() == SIGNATURES.keys() - {"translation_probability"}
    assert all(row_count(outputs) > 1 for outputs in warmed.values())


@pytest.mark.parametrize("name", ["serving_default", *SEARCH_VIEWS])
def test_the_tflite_answers_in_the_same_form_merged_or_separate(answers, name):
    worker, inputs = LiteWorker(FOLDER), REQUESTS[name]
    merged = worker.run(name, inputs)
    separate = joined(worker.run(name, take(inputs, [row])) for row in range(len(TEXTS)))
    assert_alike(merged, separate, 1e-5)
    # In int8, close translations of the other rows may change places.
    assert_alike(*(take(x, [0, 1, 3, 4]) for x in (merged, answers[name, "merged"])), 0.05)
