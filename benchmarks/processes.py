"""The command in a process of its own."""

import contextlib
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "gnmt_tf"]
_REPORTING = """
import atexit, sys
from gnmt_tf.cli.main import main
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
main()
"""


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
    command, began = [sys.executable, "-c", _REPORTING, *map(str, arguments)], time.perf_counter()
    said = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    # Not the exit code, which is also 1 if a single line has a status.
    if re.search("^(gnmt-tf:|Traceback)", said.stderr, re.MULTILINE):
        raise RuntimeError(said.stderr)
    return Cost(time.perf_counter() - began, peak_megabytes(said.stderr))


def peak_megabytes(status: str) -> float:
    """From a process's /proc/self/status. getrusage's figure would be at least its parent's."""
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


@contextlib.contextmanager
def serving(*options: object) -> Iterator[Server]:
    """`gnmt-tf serve` on free ports."""
    command = [*COMMAND, "serve", "--port", "0", "--rest-port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield Server(server.pid, *re.findall(r"127[\d.:]+", server.stderr.readline()))
        finally:
            server.kill()
