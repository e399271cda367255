"""API keys, origins, metrics and the access log."""

import json

import grpc
import pytest
import servers
from grpc_health.v1 import health_pb2, health_pb2_grpc

from gnmt_tf import RequestRefusedError, Translator, UserError
from gnmt_tf.server.access import Access

KEY = {"Authorization": "Bearer second-key"}
HELLO = {"q": "Hello.", "source": "en", "target": "fr"}
SITE = "https://app.example"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("guarded") / "access.log"


@pytest.fixture(scope="module")
def guarded(log):
    (keys := log.with_name("keys.txt")).write_bytes(
        b"\xef\xbb\xbffirst-key\r\n\r\n# Weblate\r\n second-key \r\n"
    )
    origins = "--allow-origin", f"{SITE}/", "--allow-origin", "moz-extension://*"
    with servers.running("--api-keys", keys, "--access-log", log, *origins) as started:
        yield started


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/models/en-fr:predict", {"instances": ["Hello."]}),
        ("/v1/models/en-fr/metadata", None),
        ("/translate", HELLO),
        ("/detect", HELLO),
        ("/metrics", None),
        ("/page.json", None),
    ],
)
def test_http_needs_a_key(guarded, path, body):
    for wrong in (None, {"Authorization": "Bearer "}, {"Authorization": "Bearer # Weblate"}):
        assert guarded.rest(path, body, wrong)[0] == 403
    assert guarded.open(path, body, KEY).status == 200


def test_libretranslates_clients_send_theirs_as_a_field(guarded):
    keys = ["first-key", "first", "", None, ["first-key"], "\ud800"]
    statuses = [guarded.rest("/translate", HELLO | {"api_key": key})[0] for key in keys]
    assert statuses == [200, 403, 403, 403, 403, 403]
    assert guarded.rest("/translate_file", b"source=en")[0] == 403
    assert guarded.rest("/frontend/settings")[1]["keyRequired"]


def test_grpc_needs_a_key(guarded, monkeypatch):
    for key in ("", "wrong"):
        monkeypatch.setenv("GNMT_TF_API_KEY", key)
        with pytest.raises(RequestRefusedError, match=r"UNAUTHENTICATED.*GNMT_TF_API_KEY"):
            Translator.load(guarded.address)
    monkeypatch.setenv("GNMT_TF_API_KEY", "first-key")
    assert Translator.load(guarded.address).translate(["Hello."])[0].text


def test_probes_need_no_key(guarded):
    assert guarded.rest("/health") == (200, {"status": "ok"})
    with grpc.insecure_channel(guarded.target) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health.SERVING


@pytest.mark.parametrize("content", [b"", b"# none\n", b"name key\n", "key".encode("utf-16")])
def test_a_file_without_keys_does_not_open_the_server(tmp_path, content):
    (tmp_path / "keys").write_bytes(content)
    with pytest.raises(UserError, match="a key on each line"):
        Access("127.0.0.1", tmp_path / "keys", ())


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [
        (SITE, True),
        ("moz-extension://1-2", True),
        (f"{SITE}.other.example", False),
        ("null", False),
    ],
)
def test_only_named_origins_may_call(guarded, server, origin, allowed):
    asked = {"Origin": origin}
    for answer in (
        guarded.open("/translate", None, asked, "OPTIONS"),
        guarded.open("/v1/models/en-fr:predict", None, asked, "OPTIONS"),
        guarded.open("/translate", HELLO, asked | KEY),
    ):
        assert (answer.status < 300) == allowed
        assert answer.headers["Access-Control-Allow-Origin"] == (origin if allowed else None)
    assert server.rest("/translate", HELLO, asked)[0] == 403
    assert server.rest("/translate", HELLO, {"Origin": server.url})[0] == 200


def test_metrics_and_the_log_count_requests_and_hold_no_text(guarded, log):
    def counts():
        return [
            guarded.metric("gnmt_rows_total", KEY, model="en-fr", version="1"),
            guarded.metric("gnmt_requests_total", KEY, code="NOT_FOUND"),
            guarded.metric("gnmt_request_duration_seconds_count", KEY, route="/translate"),
        ]

    before = counts()
    guarded.rest("/v1/models/secret:predict", {"inputs": ["secret"]}, KEY)
    guarded.rest("/translate?api_key=first-key&x=secret", HELLO | {"q": ["secret", "é"]})
    entry = json.loads(log.read_text().splitlines()[-1])
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [2, 1, 1]
    assert guarded.metric("gnmt_model_served", KEY, model="en-fr", version="1") == 1
    assert entry | {"time": 0, "seconds": 0} == {
        "time": 0,
        "client": "127.0.0.1",
        "route": "/translate",
        "model": "en-fr",
        "version": 1,
        "rows": 2,
        "bytes": 8,
        "code": "OK",
        "seconds": 0,
    }
    written = log.read_text() + guarded.open("/metrics", None, KEY).read().decode()
    assert "secret" not in written
    assert "-key" not in written
