"""`gnmt-tf serve`, called through TF Serving's official stubs and plain HTTP."""

import base64
import contextlib
import gzip
import http.client
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import servers
import tensorflow as tf
import toy
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from servers import until
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

from gnmt_tf.formats.limits import MAX_REQUEST_BYTES, MAX_REQUEST_ROWS, MAX_ROW_BYTES

SOURCES = ["The door is open.", "", "I have 3 <b>cats</b>. Où?", *(s for s, _ in toy.PAIRS)]
FRENCH = "La porte est ouverte."
SLOW = ["My brother thinks that we should leave early tomorrow morning. " * 6] * 10_000
"""About a minute's work."""


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(server.target) as opened:
        yield opened


@pytest.fixture(scope="module")
def command_says():
    return toy.gnmt("translate", *SOURCES)[1].splitlines()


def request(spec=None, **inputs):
    tensors = {name: tf.make_tensor_proto(value) for name, value in inputs.items()}
    return predict_pb2.PredictRequest(model_spec={"name": "en-fr"} | (spec or {}), inputs=tensors)


def stub(channel):
    return prediction_service_pb2_grpc.PredictionServiceStub(channel)


def predict(channel, asked, timeout=120):
    outputs = stub(channel).Predict(asked, timeout).outputs
    return {name: tf.make_ndarray(tensor).tolist() for name, tensor in outputs.items()}


def code_of(call, *arguments):
    with pytest.raises(grpc.RpcError) as raised:
        call(*arguments)
    return raised.value.code()


def test_grpc_gives_the_commands_translations(channel, command_says):
    outputs = predict(channel, request(text=SOURCES))
    assert [text.decode() for text in outputs["translation"]] == command_says
    assert outputs["status"] == [0] * len(SOURCES)


def test_rest_gives_the_commands_translations_in_each_form(server, command_says):
    encoded = [{"b64": base64.b64encode(text.encode()).decode()} for text in SOURCES]
    for rows in (SOURCES, encoded, [{"text": text} for text in SOURCES]):
        status, answer = server.rest(body={"instances": rows})
        assert (status, [row["translation"] for row in answer["predictions"]]) == (
            200,
            command_says,
        )
    for inputs in (SOURCES, {"text": SOURCES}):
        _, answer = server.rest("/v1/models/en-fr/versions/1:predict", {"inputs": inputs})
        assert answer["outputs"]["translation"] == command_says


def test_the_answer_names_its_model_and_keeps_to_the_output_filter(channel):
    asked = request({"version": {"value": 1}}, text=SOURCES[:1])
    asked.output_filter.append("status")
    answer = stub(channel).Predict(asked)
    spec = answer.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == ("en-fr", 1, "serving_default")
    assert list(answer.outputs) == ["status"]
    asked.output_filter.append("colour")
    assert code_of(stub(channel).Predict, asked) == StatusCode.INVALID_ARGUMENT


def test_no_rows_give_no_rows(channel):
    outputs = predict(channel, request({"signature_name": "align"}, text=np.array([], bytes)))
    assert outputs == {
        "translation": [],
        "score": [],
        "confidence": [],
        "status": [],
        "alignment": [],
    }


def test_both_protocols_serve_search_and_score(server, channel):
    options = {"beam": [6, 1], "n_best": [3, 1], "alpha": [1.0, -1], "beta": [0.0, 0.25]}
    search = {"text": ["You are tired.", SOURCES[0]], "align": [False, True]} | options
    pairs = {"source": [SOURCES[0]] * 2, "target": [FRENCH, "Le chat."]}
    found = {}
    for name, inputs in {"search": search, "score": pairs}.items():
        found[name] = predict(channel, request({"signature_name": name}, **inputs))
        _, answer = server.rest(body={"signature_name": name, "inputs": inputs})
        assert answer["outputs"].keys() == found[name].keys()
        assert answer["outputs"]["score"] == pytest.approx(found[name]["score"])
    assert found["search"]["count"] == [3, 1]
    assert [bool(links) for links in found["search"]["alignment"]] == [False, True]
    assert found["score"]["score"][0] > found["score"]["score"][1] + 3
    ids = {"source": [[300, 2] + [0] * 255], "target": [[301, 2] + [0] * 255]}
    _, answer = server.rest(body={"signature_name": "translation_probability", "inputs": ids})
    assert answer["outputs"][0] < 0


def test_metadata_status_and_health(server, channel, shipped):
    spec = {"model_spec": {"name": "en-fr"}}
    asked = get_model_metadata_pb2.GetModelMetadataRequest(metadata_field=["signature_def"], **spec)
    served = get_model_metadata_pb2.SignatureDefMap()
    assert stub(channel).GetModelMetadata(asked).metadata["signature_def"].Unpack(served)
    [graph] = tf.__internal__.saved_model.parse_saved_model(str(shipped.folder.path)).meta_graphs
    assert dict(served.signature_def) == {k: v for k, v in graph.signature_def.items() if v.inputs}

    models = model_service_pb2_grpc.ModelServiceStub(channel)
    [state] = models.GetModelStatus(
        get_model_status_pb2.GetModelStatusRequest(**spec)
    ).model_version_status
    assert (state.version, state.state) == (1, state.AVAILABLE)
    health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health.SERVING

    ok = {"error_code": "OK", "error_message": ""}
    available = {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": ok}]}
    assert server.rest("/v1/models/en-fr") == (200, available)
    _, metadata = server.rest("/v1/models/en-fr/metadata")
    assert metadata["model_spec"] == {"name": "en-fr", "signature_name": "", "version": "1"}
    default = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert default["inputs"]["text"]["dtype"] == "DT_STRING"


@pytest.mark.parametrize(
    ("spec", "inputs", "code"),
    [
        ({"name": "en-de"}, {"text": ["a"]}, "NOT_FOUND"),
        ({"version": {"value": 2}}, {"text": ["a"]}, "NOT_FOUND"),
        ({"name": ""}, {"text": ["a"]}, "INVALID_ARGUMENT"),
        ({"version_label": "stable"}, {"text": ["a"]}, "INVALID_ARGUMENT"),
        ({"signature_name": "x" * 50_000}, {"text": ["a"]}, "FAILED_PRECONDITION"),
        ({}, {"words": ["a"]}, "INVALID_ARGUMENT"),
        ({}, {"text": [1]}, "INVALID_ARGUMENT"),
        ({}, {"text": "a"}, "INVALID_ARGUMENT"),
        ({}, {"text": [["a"]]}, "INVALID_ARGUMENT"),
        ({}, {"text": [""] * (MAX_REQUEST_ROWS + 1)}, "INVALID_ARGUMENT"),
        ({"signature_name": "score"}, {"source": ["a"], "target": ["a", "b"]}, "INVALID_ARGUMENT"),
        ({}, {"text": ["a" * MAX_REQUEST_BYTES]}, "RESOURCE_EXHAUSTED"),
    ],
)
def test_grpc_errors_have_tf_servings_codes(channel, spec, inputs, code):
    assert code_of(predict, channel, request(spec, **inputs)).name == code


def test_a_shape_cannot_make_a_small_request_large(channel):
    asked = request(text=["a" * 1000])
    asked.inputs["text"].tensor_shape.dim[0].size = MAX_REQUEST_ROWS
    assert code_of(predict, channel, asked) == StatusCode.RESOURCE_EXHAUSTED
    garbled = channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
    assert code_of(garbled, b"\xff\xff") == StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("en-de:predict", {"instances": ["a"]}, 404, "model 'en-fr'"),
        ("en-de", None, 404, "model 'en-fr'"),
        ("en-fr/versions/2/metadata", None, 404, "version 1"),
        ("en-fr:predict", None, 400, "malformed"),
        ("en-fr:classify", {}, 400, "malformed"),
        ("en-fr:predict", {"signature_name": "x", "inputs": ["a"]}, 400, "signatures are"),
        ("en-fr:predict", {"instances": [1]}, 400, "must be string"),
        ("en-fr:predict", {"instances": [["a"]]}, 400, "shape"),
        ("en-fr:predict", {"instances": [{"b64": "?"}]}, 400, "must be string"),
        ("en-fr:predict", {"inputs": "a"}, 400, "shape"),
        ("en-fr:predict", {"inputs": {"words": ["a"]}}, 400, "inputs must be"),
        ("en-fr:predict", {"instances": []}, 400, "one row or more"),
        ("en-fr:predict", {"instances": ["a"], "inputs": ["a"]}, 400, "either"),
        ("en-fr:predict", b"{", 400, "not JSON"),
        pytest.param("en-fr:predict", b"[" * 100_000, 400, "not JSON", id="deep"),
        pytest.param("en-fr:predict", b" " * (MAX_REQUEST_BYTES + 1), 413, "bytes", id="large"),
        (
            "en-fr:predict",
            {"signature_name": "n_best", "instances": [{"text": "a", "beam": 2**31, "n_best": 1}]},
            400,
            "beam must be int32",
        ),
    ],
)
def test_rest_errors_have_tf_servings_statuses(server, path, body, status, cause):
    got, answer = server.rest(f"/v1/models/{path}", body)
    assert got == status
    assert cause in answer["error"]


def test_of_merged_requests_only_the_bad_rows_are_flagged(channel, shipped):
    rows = [b"caf\xe9", b"a" * (MAX_ROW_BYTES + 1), *map(str.encode, SOURCES[:60])]
    calls = [stub(channel).Predict.future(request(text=[row])) for row in rows]
    for call, expected in zip(calls, shipped.translate(rows), strict=True):
        outputs = call.result().outputs
        assert outputs["translation"].string_val == [expected.text.encode()]
        assert outputs["status"].int_val == [expected.status]


def test_compressed_bodies_count_at_their_real_size(server):
    def status(rows):
        body = gzip.compress(json.dumps({"inputs": rows}).encode())
        return server.rest(body=body, headers={"Content-Encoding": "gzip"})[0]

    with ThreadPoolExecutor(24) as pool:
        assert set(pool.map(status, [SLOW[:3]] * 24)) == {200}
    assert status(["a" * MAX_REQUEST_BYTES]) == 413


def test_by_default_it_is_private_to_this_machine(server):
    assert server.target.startswith("127.0.0.1:")
    assert server.url.startswith("http://127.0.0.1:")
    assert server.rest("/v1/models/en-fr", headers={"Host": "localhost:1"})[0] == 200
    assert server.rest("/v1/models/en-fr", headers={"Host": "other.example"})[0] == 403


@pytest.mark.parametrize("option", ["--port", "--rest-port"])
def test_a_port_in_use_is_refused_in_one_line(server, option):
    port = (server.target if option == "--port" else server.url).rpartition(":")[2]
    code, _, err = toy.gnmt("serve", "--port", 0, "--rest-port", 0, option, port)
    assert (code, err.count("\n")) == (1, 1)
    assert "in use" in err


def test_a_full_queue_refuses_and_deadlines_free_it():
    hello = {"instances": ["Hello."]}
    options = "--threads", 1, "--queue", 1, "--timeout", 1
    with servers.running(*options) as small, grpc.insecure_channel(small.target) as channel:
        slow = stub(channel).Predict.future(request(text=SLOW), 3)
        until(lambda: small.metric("gnmt_requests_in_hand"))
        assert small.rest(body=hello)[0] == 503
        assert code_of(predict, channel, request(text=["Hello."])) == StatusCode.UNAVAILABLE
        assert code_of(slow.result) == StatusCode.DEADLINE_EXCEEDED
        until(lambda: small.rest(body=hello)[0] == 200)
        assert small.rest(body={"instances": SLOW})[0] == 504
        assert small.rest(body=hello)[0] == 200


def test_a_small_request_overtakes_a_large_one(channel):
    slow = stub(channel).Predict.future(request(text=SLOW))
    for _ in range(3):
        assert predict(channel, request(text=SOURCES[:1]))["status"] == [0]
    assert slow.cancel()


def test_a_moved_model_is_served_until_sigterm_and_its_last_requests_are_answered(
    shipped, tmp_path
):
    shutil.copytree(shipped.folder.path, tmp_path / "my model" / "12")
    path, spec = "/v1/models/my%20model/versions/12", {"name": "my model"}
    with (
        servers.running("-m", tmp_path / "my model", "--threads", 1) as moved,
        grpc.insecure_channel(moved.target) as channel,
        ThreadPoolExecutor() as pool,
    ):
        with contextlib.closing(socket.create_connection(moved.url[7:].split(":"))) as raw:
            raw.sendall(b"private words\r\n\r\n")
            assert b"400" in raw.recv(100)
        late = http.client.HTTPConnection(moved.url[7:])
        late.request("POST", f"{path}:predict", b'{"inputs": ', {"Content-Length": "22"})
        by_grpc = pool.submit(predict, channel, request(spec, text=SLOW[:500]))
        by_rest = pool.submit(moved.rest, f"{path}:predict", {"instances": SLOW[:500]})
        until(lambda: moved.metric("gnmt_requests_in_hand") == 2)
        assert moved.rest(f"{path}:predict", b"private words")[0] == 400
        moved.process.terminate()
        assert "finishing" in moved.process.stderr.readline()
        assert moved.rest("/health")[0] == 503
        late.send(b'["Hello."]}')
        assert late.getresponse().status == 200
        assert (
            len(by_grpc.result()["translation"]) == len(by_rest.result()[1]["predictions"]) == 500
        )
        assert moved.process.wait(30) == 0
        assert moved.process.stderr.read() == ""
