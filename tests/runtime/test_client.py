"""`Translator` and the command as gRPC clients. TensorFlow is loaded in this process too."""

import contextlib
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import servers
import tensorflow as tf
import toy
import trustme
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    predict_pb2,
    prediction_service_pb2_grpc,
)

import gnmt_tf
from gnmt_tf import Translator

SOURCES = ["The door is open.", b"\xff", "a" * 5_000_000, *(s for s, _ in toy.PAIRS * 2)]


@pytest.fixture(scope="module")
def answer(shipped):
    return shipped.translate(SOURCES[:1])[0].text + "\n"


@pytest.mark.parametrize("options", [{}, {"n_best": 3}, {"align": True, "alpha": 1}])
def test_a_remote_model_translates_as_a_local_one(server, shipped, options):
    remote, local = (
        t.translate(SOURCES, **options) for t in (Translator.load(server.address), shipped)
    )
    for there, here in zip(remote, local, strict=True):
        assert (there.text, there.status, there.alignment) == (
            here.text,
            here.status,
            here.alignment,
        )
        assert [a.text for a in there.alternatives] == [a.text for a in here.alternatives]
        assert there.score == pytest.approx(here.score, abs=1e-5)


@pytest.mark.parametrize("program", ["command", "example"])
def test_clients_need_no_tensorflow(server, program, answer):
    example = toy.ROOT / "serving" / "grpc_example.py"
    barred, run, arguments = {
        "command": ("ai_edge_litert", "run_module('gnmt_tf'", ["translate", "-m", server.address]),
        "example": ("gnmt_tf", f"run_path({str(example)!r}", [server.target, "en-fr"]),
    }[program]
    code = (
        f"import runpy, sys; sys.modules.update(tensorflow=None, {barred}=None);"
        f"runpy.{run}, run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", code, *arguments, SOURCES[0]], capture_output=True)
    assert (done.stdout.decode(), done.stderr) == (answer, b"")


def test_each_failure_has_its_own_error(server):
    with pytest.raises(gnmt_tf.ModelNotFoundError, match="en-fr/7: NOT_FOUND"):
        Translator.load(f"{server.address}/7")
    with pytest.raises(gnmt_tf.DeadlineError):
        Translator.load(server.address, timeout=0.5).translate(
            ["We left early. " * 6000], n_best=32
        )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(gnmt_tf.ServerUnavailableError):
            Translator.load(f"grpc://127.0.0.1:{closed.getsockname()[1]}/en-fr")


class Official(prediction_service_pb2_grpc.PredictionServiceServicer):
    """A stand-in built on TF Serving's own classes. It shouts, after some refusals."""

    def __init__(self, refusals):
        self.refusals = refusals

    def GetModelMetadata(self, request, context):
        return get_model_metadata_pb2.GetModelMetadataResponse()

    def Predict(self, request, context):
        if self.refusals:
            context.abort(self.refusals.pop(), "not now")
        assert (request.model_spec.name, request.model_spec.version.value) == ("shout", 3)
        texts = [text.upper() for text in tf.make_ndarray(request.inputs["text"])]
        outputs = {"translation": texts, "score": [-1.5] * len(texts), "status": [0] * len(texts)}
        tensors = {name: tf.make_tensor_proto(column) for name, column in outputs.items()}
        return predict_pb2.PredictResponse(outputs=tensors)


@contextlib.contextmanager
def official(refusals):
    server = grpc.server(ThreadPoolExecutor(2))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Official(refusals), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield Translator.load(f"grpc://127.0.0.1:{port}/shout/3")
    server.stop(None)


def test_only_an_unavailable_server_is_asked_again():
    with official([grpc.StatusCode.UNAVAILABLE] * 2) as translator:
        assert [(r.text, r.score) for r in translator.translate(["a", "b"])] == [
            ("A", -1.5),
            ("B", -1.5),
        ]
    refused = pytest.raises(gnmt_tf.RequestRefusedError, match="not now")
    with official([grpc.StatusCode.FAILED_PRECONDITION]) as translator, refused:
        translator.translate(["a"])


def test_tls_needs_a_trusted_certificate(tmp_path, answer):
    authority, ca, pair = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair)
    with servers.running("--cert", pair, "--key", pair) as secure:
        assert secure.url.startswith("https://")
        arguments = "translate", SOURCES[0], "-m", secure.address
        assert toy.gnmt(*arguments, "--ca-file", ca) == (0, answer, "")
        code, out, err = toy.gnmt(*arguments)
        assert (code, out, err.count("\n")) == (1, "", 1)
        assert "UNAVAILABLE" in err
