"""A .tflite in a process of low priority.

LiteRT can neither pause a call nor cancel it, but the operating system can do both to a process.
So a long row stays whole, and has the translation that it would have anywhere else.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.signatures import Columns
from gnmt_tf.runtime.litert import LiteEngine
from gnmt_tf.system import process
from gnmt_tf.system.workers import start_module

_NICENESS = 10
"""Against other work, this gets a tenth of a core: it gives way, but never stops."""


class WorkerEndedError(UserError):
    """The process died, as it may when memory runs out."""


class Worker:
    """It serves one thread at a time. Any thread may stop it."""

    def __init__(self, folder: ModelFolder) -> None:
        self._unsent = [folder]
        self._child = start_module(
            __name__,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
            creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )
        if sys.platform != "win32":
            own = os.getpriority(os.PRIO_PROCESS, 0)
            os.setpriority(os.PRIO_PROCESS, self._child.pid, own + _NICENESS)

    def run(self, signature: str, inputs: Columns) -> Columns:
        """As the SavedModel's signature of this name."""
        child, messages, self._unsent = self._child, [*self._unsent, (signature, inputs)], []
        assert child.stdin and child.stdout  # noqa: PT018
        try:
            for message in messages:
                pickle.dump(message, child.stdin)
            child.stdin.flush()
            outcome = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with contextlib.suppress(OSError):
                child.stdin.close()
            raise WorkerEndedError(f"a worker process ended with status {child.wait()}") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def stop(self) -> None:
        """End the process, and with it any `run`."""
        self._child.kill()
        process.in_background(self._child.wait)


def _answer(engine: LiteEngine, results: BinaryIO, signature: str, inputs: Columns) -> None:
    outcome: Columns | Exception
    try:
        outcome = engine.run(signature, inputs)
    except Exception as error:
        outcome = error
    pickle.dump(outcome, results)
    results.flush()


def _serve() -> None:
    """This thread only reads, so that it sees the server's end even in the middle of a call."""
    results = open(sys.stdout.fileno(), "wb")
    engine = LiteEngine(pickle.load(sys.stdin.buffer), 1)
    calls = ThreadPoolExecutor(1)
    while True:
        calls.submit(_answer, engine, results, *pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    # A service manager signals every process, but the server has requests to finish.
    for number in process.STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    try:
        _serve()
    finally:
        os._exit(1)
