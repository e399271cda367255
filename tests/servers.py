"""`gnmt-tf serve` on free loopback ports."""

import contextlib
import dataclasses
import json
import re
import subprocess
import urllib.error
import urllib.request

import toy

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclasses.dataclass
class Server:
    process: subprocess.Popen
    address: str
    target: str
    url: str

    def rest(self, path="/v1/models/en-fr:predict", body=None, headers=None):
        """The HTTP status and the JSON answer."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            answer = _DIRECT.open(
                urllib.request.Request(self.url + path, data, headers or {}), None, 120
            )
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return answer.status, json.load(answer)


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
