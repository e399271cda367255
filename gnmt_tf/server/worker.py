"""A process of low priority, for long work.

Neither a call to LiteRT nor a document's parser can be paused or cancelled, but the operating
system can do both to a process. So a long row stays whole, and has the translation that it would
have anywhere else.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.system import process
from gnmt_tf.system.workers import start_module

Relay = Callable[[Any], Any]
"""Sends a message to the other process, and returns that one's next."""

_NICENESS = 10
"""Against other work, this gets a tenth of a core: it gives way, but never stops."""


class WorkerEndedError(UserError):
    """The process died, as it may when memory runs out."""


class Worker:
    """The first message to it is its program: a picklable function, which is given a `Relay`.

    What the program returns or raises is the last message back.
    """

    def __init__(self) -> None:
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

    def relay(self, message: object) -> Any:
        """The server's `Relay`. It blocks, and serves one thread at a time."""
        child: Any = self._child
        try:
            pickle.dump(message, child.stdin)
            child.stdin.flush()
            answer = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with contextlib.suppress(OSError):
                child.stdin.close()
            raise WorkerEndedError(f"a worker process ended with status {child.wait()}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        """End the process, and with it any `relay`."""
        self._child.kill()
        process.in_background(self._child.wait)


def answer_calls(folder: ModelFolder, relay: Relay) -> None:
    """A program that answers each (signature, inputs) with the outputs of the folder's .tflite."""
    from gnmt_tf.runtime.litert import LiteEngine

    engine, outputs = LiteEngine(folder, 1), None
    while True:
        outputs = engine.run(*relay(outputs))


def _serve() -> None:
    messages, answers = queue.SimpleQueue[Any](), open(sys.stdout.fileno(), "wb")

    def send(answer: object) -> None:
        answers.write(pickle.dumps(answer))
        answers.flush()

    def relay(answer: object) -> Any:
        send(answer)
        return messages.get()

    def run() -> None:
        try:
            send(messages.get()(relay))
        except Exception as error:
            send(error if isinstance(error, UserError) else RuntimeError(type(error).__name__))

    process.in_background(run)
    # This thread only reads, so that it sees the server's end even in the middle of a call.
    while True:
        messages.put(pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    # A service manager signals every process, but the server has requests to finish.
    for number in process.STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    try:
        _serve()
    finally:
        os._exit(1)
