"""The int8 .tflite on LiteRT, with a pool of at most one interpreter for each core."""

import collections
import functools
import os
import threading

from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.signatures import Columns
from gnmt_tf.runtime.dispatch import dispatch
from gnmt_tf.runtime.interpreter import LiteWorker
from gnmt_tf.system import native


class LiteEngine:
    """Spreads texts over threads. It is safe to call from several at once, and after a fork.

    The file is read once, so every interpreter runs the same model whatever happens on disk.
    """

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        self._open = functools.partial(LiteWorker, folder, folder.read_tflite())
        self._threads = threads or native.cores()
        self._idle = collections.deque([self._open()])
        self._turns: dict[int, threading.Semaphore] = {}
        self.signatures = self._idle[0].signatures

    def run(self, signature: str, inputs: Columns, threads: int | None = None) -> Columns:
        """As the SavedModel's signature of this name. `threads` limits this call's own."""
        call, threads = functools.partial(self._call, signature), threads or self._threads
        return dispatch(call, inputs, threads=threads, shares=threads)

    def _call(self, signature: str, inputs: Columns) -> Columns:
        # A forked child has turns of its own: its parent's threads would never give theirs back.
        with self._turns.setdefault(os.getpid(), threading.Semaphore(self._threads)):
            try:
                worker = self._idle.pop()
            except IndexError:
                worker = self._open()
            outputs = worker.run(signature, inputs)
            self._idle.append(worker)
        return outputs
