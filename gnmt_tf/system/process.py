"""What only the owner of a process may change: its stderr, its signals and its environment.

The command owns its process. In another program's, this package leaves all of them alone.
"""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, Self

import tqdm

STOP_SIGNALS = [x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGHUP")]

_STDERR = 2
_silence = threading.RLock()
_owned = False


class _Stopped(BaseException):
    """A signal, raised so that half-written files are removed on the way out."""


def owned() -> bool:
    """Whether this is the command's process, or one that this package started."""
    return _owned


@contextlib.contextmanager
def owning() -> Iterator[None]:
    """Take the process over. A stop signal unwinds the block, and then ends the process at once."""
    global _owned
    _owned = True
    # These libraries' errors reach the user as exceptions.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Python's messages get a descriptor of their own, which `silenced` does not touch.
    sys.stderr = open(os.dup(_STDERR), "w", 1, sys.stderr.encoding, "backslashreplace")
    tqdm.tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a signal would leak

    def stop(number: int, _: Any) -> None:
        signal.signal(number, signal.SIG_DFL)
        raise _Stopped(number)

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        yield
    except _Stopped as stopped:
        signal.raise_signal(*stopped.args)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """In an owned process, discard what C++ code prints meanwhile: some ignores every log level."""
    if not _owned:
        yield
        return
    with _silence, open(os.devnull, "wb") as nowhere:
        original = os.dup(_STDERR)
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(original, _STDERR)
            os.close(original)


@contextlib.contextmanager
def environment(**defaults: str) -> Iterator[None]:
    """Set the variables that are unset. In another's process, these are all as before afterwards.

    An empty default sets nothing: it names a variable that a library will set.
    """
    before = {name: os.environ.get(name) for name in defaults}
    os.environ.update({k: v for k, v in defaults.items() if v and before[k] is None})
    try:
        yield
    finally:
        for name, value in {} if _owned else before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


def in_background[T](work: Callable[[], T]) -> Future[T]:
    """Start `work` in a thread of its own.

    Python handles no signal while the main thread is in native code, but does while it waits for
    this result. Unlike a pool's, the thread holds up no exit and is not missed after a fork.
    """
    result = Future[T]()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


class Interruption:
    """Holds the first stop signal back until the block ends. A second one acts at once."""

    def __init__(self) -> None:
        self.signal = 0
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        self._restore()
        if self.signal:
            signal.raise_signal(self.signal)

    def _note(self, number: int, _: object) -> None:
        self.signal = number
        self._restore()

    def _restore(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
