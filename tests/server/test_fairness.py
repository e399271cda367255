"""Long, abandoned and stalled requests hold up no others."""

import asyncio
import contextlib
import http.client
import json
import os
import signal
import socket
import statistics
import sys
import threading
from pathlib import Path

import grpc
import pytest
import servers
from servers import until

from gnmt_tf import Translator
from gnmt_tf.formats.limits import MAX_REQUEST_BYTES
from gnmt_tf.formats.tensors import predict_request
from gnmt_tf.server.batching import GatheringLane, Job

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PATH, METHOD = "/v1/models/en-fr:predict", "/tensorflow.serving.PredictionService/Predict"
HELLO = {"instances": ["Hello."]}
SENTENCE = "My brother thinks that we should leave early tomorrow morning. "
ENDLESS = {"text": [SENTENCE * 1600] * 8, "beam": [32] * 8, "n_best": [32] * 8}
"""Each row is a minute's work."""


@pytest.fixture(scope="module")
def server():
    with servers.running("--threads", 1, "--queue", 4) as started:
        yield started


def connect(server):
    return socket.create_connection(server.url.removeprefix("http://").split(":"), 60)


@contextlib.contextmanager
def endless(server, protocol):
    """A request that is abandoned at the end of the block."""
    if protocol == "REST":
        with contextlib.closing(http.client.HTTPConnection(server.url[7:])) as connection:
            connection.request(
                "POST", PATH, json.dumps({"signature_name": "n_best", "inputs": ENDLESS})
            )
            yield
    else:
        inputs = ENDLESS | {"text": [text.encode() for text in ENDLESS["text"]]}
        with grpc.insecure_channel(server.target) as channel:
            asked = predict_request("n_best", inputs, name="en-fr").SerializeToString()
            call = channel.unary_unary(METHOD).future(asked)
            yield
            assert call.cancel()


@pytest.mark.parametrize("protocol", ["REST", "gRPC"])
def test_long_rows_hold_up_nothing_and_stop_when_abandoned(server, protocol):
    before = server.metric("gnmt_requests_total", code="CANCELLED")
    with endless(server, protocol):
        until(lambda: server.metric("gnmt_requests_in_hand"))
        assert server.rest(body=HELLO)[0] == 200
        assert server.rest(body={"instances": [SENTENCE] * 50})[0] == 200
        workers = server.workers()
        assert len(workers) == 2
        own = os.getpriority(os.PRIO_PROCESS, server.process.pid)
        assert all(os.getpriority(os.PRIO_PROCESS, pid) > min(own, 18) for pid in workers)
    until(lambda: len(server.workers()) == 1)
    assert server.metric("gnmt_requests_total", code="CANCELLED") == before + 1


def test_a_worker_that_dies_while_idle_costs_no_request(server):
    for _ in range(2):
        assert server.rest(body={"instances": [SENTENCE] * 50})[0] == 200
        os.kill(*server.workers(), signal.SIGKILL)


def test_a_large_document_is_parsed_apart_and_stops_when_abandoned():
    body = {
        "q": "<p>It is <b>late</b>." * 150_000,
        "format": "html",
        "source": "en",
        "target": "fr",
    }
    with servers.running() as server:
        with contextlib.closing(http.client.HTTPConnection(server.url[7:])) as connection:
            connection.request(
                "POST", "/translate", json.dumps(body), {"Content-Type": "application/json"}
            )
            until(server.workers)
        until(lambda: not server.workers())
        assert server.metric("gnmt_requests_total", route="/translate", code="CANCELLED") == 1


def test_a_long_row_has_the_translators_result(server, shipped):
    """A row's quotation marks and its confidence depend on all of it, so no cut is harmless."""
    rows = [f'He said: "Mr. Smith left. {SENTENCE * 300}\n\nIt is late."', "Yes.", SENTENCE * 50]
    _, answer = server.rest(body={"inputs": rows})
    expected = shipped.translate(rows)
    assert answer["outputs"]["translation"] == [one.text for one in expected]
    assert answer["outputs"]["confidence"] == pytest.approx([one.confidence for one in expected])


def test_workers_end_with_a_server_that_is_killed():
    with servers.running("--threads", 1) as server, endless(server, "REST"):
        until(server.workers)
        stat = Path(f"/proc/{server.workers()[0]}/stat")
        until(lambda: int(stat.read_text().split()[13]) > 150)  # well into the call
        server.process.kill()

        def ended():
            with contextlib.suppress(OSError):
                return " Z " in stat.read_text()
            return True

        until(ended)


@pytest.mark.parametrize("sent", [1, MAX_REQUEST_BYTES - 1])
def test_stalled_uploads_shut_no_one_out(server, sent):
    head = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_REQUEST_BYTES}\r\n\r\n"
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(connect(server)) for _ in range(20)]
        for connection in stalled:
            connection.sendall(head.encode() + b" " * sent)
        assert server.rest(body=HELLO)[0] == 200
        assert server.rest(body=json.dumps(HELLO).encode().ljust(MAX_REQUEST_BYTES))[0] == 200
        if sent > 1:  # they cannot all be kept in memory
            assert b" 503 " in stalled[0].recv(100)


def test_grpc_calls_that_send_nothing_shut_no_one_out(server):
    done = threading.Event()

    def nothing():
        done.wait()
        yield from ()

    with grpc.insecure_channel(server.target) as channel:
        calls = [channel.stream_unary(METHOD).future(nothing()) for _ in range(20)]
        assert Translator.load(server.address).translate(["Hello."])[0].text
        assert not any(call.done() for call in calls)
        done.set()


def test_headers_and_bodies_that_never_end_are_timed_out():
    with servers.running("--timeout", 0.5) as server, connect(server) as a, connect(server) as b:
        a.sendall(b"POST /translate HTTP/1.1\r\nHost: local")
        b.sendall(b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nq")
        assert a.recv(100) == b""
        assert b" 504 " in b.recv(100)


def test_clients_that_ask_again_at_once_are_gathered_in_equal_batches():
    batches = []

    async def run(version, signature, inputs):
        batches.append(len(inputs["text"]))
        await asyncio.sleep(0.02)
        return {"translation": inputs["text"]}

    async def client(lane, number):
        for _ in range(20):
            for _ in range(3 * number):  # answers reach the clients one after another
                await asyncio.sleep(0)
            result = asyncio.get_running_loop().create_future()
            lane.submit(Job(None, "", {"text": [number]}, 1, result))
            assert await result == {"translation": [number]}

    async def clients():
        lane = GatheringLane(run, 2)
        await asyncio.gather(*(client(lane, number) for number in range(8)))

    asyncio.run(clients())
    assert statistics.median(batches) == 4
