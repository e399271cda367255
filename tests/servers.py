"""`gnmt-tf serve` on free loopback ports."""

import contextlib
import dataclasses
import json
import re
import shutil
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import toy
from prometheus_client.parser import text_string_to_metric_families

from gnmt_tf.folder import ModelFolder

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclasses.dataclass
class Server:
    process: subprocess.Popen
    address: str
    target: str
    url: str

    def open(self, path, body=None, headers=None, method=None):
        """The response, whatever its status."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = ({"Content-Type": "application/json"} if data is not body else {}) | (
            headers or {}
        )
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            return _DIRECT.open(request, None, 120)
        except urllib.error.HTTPError as error:
            return error

    def rest(self, path="/v1/models/en-fr:predict", body=None, headers=None):
        """The HTTP status and the JSON answer."""
        with self.open(path, body, headers) as answer:
            return answer.status, json.load(answer)

    def metric(self, name, headers=None, **labels):
        """The sum of the samples that have these labels."""
        with self.open("/metrics", None, headers) as answer:
            families = text_string_to_metric_families(answer.read().decode())
        samples = (one for family in families for one in family.samples if one.name == name)
        return sum(one.value for one in samples if labels.items() <= one.labels.items())

    def workers(self):
        """The process ids of its children, on Linux."""
        threads = Path("/proc", str(self.process.pid)).glob("task/*/children")
        found = []
        for file in threads:
            with contextlib.suppress(OSError):  # the thread has ended
                found += map(int, file.read_text().split())
        return found


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it did not happen")


def copy_of_included(path, languages=None):
    """A version folder, perhaps claiming other languages."""
    folder = ModelFolder(shutil.copytree(ModelFolder.find().path, path))
    if languages:
        stored = json.loads(folder.metadata_file.read_bytes()) | {"languages": languages}
        folder.metadata_file.write_text(json.dumps(stored))
    return path


def toy_model(path):
    """A version folder that translates differently from the included one."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.unpack_archive(toy.ROOT / "tests/released/format-4.tar.xz", scratch, filter="data")
        return shutil.copytree(Path(scratch, "run/model/1"), path)


@contextlib.contextmanager
def running(*options):
    command = [*toy.COMMAND, "serve", "--port", "0", "--rest-port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            started = re.fullmatch(r"serving (grpcs?://(\S+)/\S+), .* (http\S+)\n", line)
            assert started, line
            yield Server(process, *started.groups())
        finally:
            process.kill()
