"""Runs a call in a process of its own.

Fast training needs TensorFlow's threads and glibc's allocator set for the whole process, for good.
"""

import logging
import logging.handlers
import os
import signal
import sys
import traceback
import types
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from gnmt_tf.errors import UserError
from gnmt_tf.system import process
from gnmt_tf.system.workers import start_module


def isolated[T](call: Callable[[], T]) -> T:
    """Return or raise what `call` does, and log what it logs. It must be picklable.

    Ctrl-C, or this process's end, reaches it as SIGTERM.
    """
    ours, theirs = Pipe()
    os.set_inheritable(theirs.fileno(), True)
    # Descriptors stay open, since a corpus may be one of them.
    with ours, start_module(__name__, str(theirs.fileno()), close_fds=False) as child:
        theirs.close()
        try:
            ours.send(call)
            outcome = _relayed(ours)
        except KeyboardInterrupt:
            try:
                child.terminate()
                _relayed(ours)
            finally:
                child.kill()
            raise
    if outcome is None:
        raise UserError(f"the training process ended with status {child.returncode}")
    result, error = outcome
    if error:
        raise error
    return result  # type: ignore[return-value]


def _relayed(child: Connection) -> tuple[object, Exception | None] | None:
    """Log the child's records until it gives its result or its error, or dies."""
    try:
        while isinstance(message := child.recv(), logging.LogRecord):
            if (log := logging.getLogger(message.name)).isEnabledFor(message.levelno):
                log.handle(message)
    except (EOFError, ConnectionError):
        return None
    return message


def _serve(parent: Connection) -> None:
    call, log = parent.recv(), logging.getLogger("gnmt_tf")
    queue = types.SimpleNamespace(put_nowait=parent.send)
    log.handlers, log.propagate = [logging.handlers.QueueHandler(queue)], False
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # the parent may be gone
    orphaned = process.in_background(lambda: parent.poll(None))
    orphaned.add_done_callback(lambda _: os.kill(os.getpid(), signal.SIGTERM))
    try:
        parent.send((call(), None))
    except Exception as error:
        if not isinstance(error, UserError | OSError):
            error.add_note(traceback.format_exc())
        parent.send((None, error))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes it on, once
    with process.owning():
        _serve(Connection(int(sys.argv[1])))
