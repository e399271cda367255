"""A function mapped over items by other processes, in order and in constant memory."""

import collections
import contextlib
import itertools
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gnmt_tf.errors import UserError
from gnmt_tf.system import native

_ALONE = 4
"""So few items take less time than starting a process."""
_MOST_WORKERS = 16


def start_module(name: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Run a module of this package as a program, with the libraries that this process sees.

    `multiprocessing` would import the caller's script again, or fork its threads.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", name, *arguments]
    return subprocess.Popen(command, env=environment, **options)


def mapped[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, on every core. The function, the items and the results must be picklable."""
    items, size = iter(items), min(native.cores(), _MOST_WORKERS)
    yield from map(function, itertools.islice(items, _ALONE if size > 1 else None))
    busy = collections.deque[Any]()
    with contextlib.ExitStack() as stack:
        for item in items:
            if len(busy) < size:
                worker = start_module(__name__, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                stack.enter_context(worker)
                stack.callback(worker.kill)
                done = []
            else:
                done = [_result(worker := busy.popleft())]
            assert worker.stdin
            pickle.dump((function, item), worker.stdin)
            worker.stdin.flush()
            busy.append(worker)
            yield from done
        yield from map(_result, busy)


def _result(worker: Any) -> Any:
    try:
        return pickle.load(worker.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise UserError(f"a worker process ended with status {worker.wait()}") from None


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    results = open(sys.stdout.fileno(), "wb")  # buffered, so that no write is cut short
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            function, item = pickle.load(sys.stdin.buffer)
            pickle.dump(function(item), results)
            results.flush()
    os._exit(0)
