"""The command in a process of its own."""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

_COMMAND = [sys.executable, "-m", "gnmt_tf"]


class Cost(NamedTuple):
    """Of one run, from start to exit."""

    seconds: float
    peak_megabytes: float


class Server(NamedTuple):
    """The addresses are HOST:PORT, on loopback."""

    pid: int
    grpc: str
    rest: str


def measure(*arguments: object) -> Cost:
    """Run the command, and discard what it prints."""
    command, began = [*_COMMAND, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        messages = process.stderr.read().decode()
        *_, usage = os.wait4(process.pid, 0)
    # Not the exit code, which is also 1 if a single line has a status.
    if re.search("^(gnmt-tf:|Traceback)", messages, re.MULTILINE):
        raise RuntimeError(messages)
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)


@contextlib.contextmanager
def serving() -> Iterator[Server]:
    """`gnmt-tf serve` with its defaults, on free ports."""
    command = [*_COMMAND, "serve", "--port", "0", "--rest-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield Server(server.pid, *re.findall(r"127[\d.:]+", server.stderr.readline()))
        finally:
            server.kill()
