"""The int8 .tflite on LiteRT, with one interpreter for each busy core."""

import queue
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from more_itertools import iter_except

from gnmt_tf import native
from gnmt_tf.folder import ModelFolder
from gnmt_tf.runtime.interpreter import LiteWorker
from gnmt_tf.signatures import CALL_BYTES, Columns, joined, restored, row_sizes, take


class LiteEngine:
    """Spreads texts over threads. It is safe to call from several at once."""

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        folder.verify(folder.tflite_file)  # LiteRT would run changed weights without a word
        self._folder = folder
        self._threads = threads or native.cores()
        self._pool = ThreadPoolExecutor(self._threads)
        self._idle = queue.LifoQueue[LiteWorker]()
        self._idle.put(first := LiteWorker(folder))
        self.signatures = first.signatures

    def run(self, signature: str, inputs: Columns) -> Columns:
        """As the SavedModel's signature of this name."""
        waiting = self._share_out(row_sizes(inputs))
        done: list[tuple[list[int], Columns]] = []

        def work() -> None:
            try:
                worker = self._idle.get_nowait()
            except queue.Empty:
                worker = LiteWorker(self._folder)
            for rows in iter_except(waiting.pop, IndexError):
                done.append((rows, worker.run(signature, take(inputs, rows))))
            self._idle.put(worker)

        jobs = [self._pool.submit(work) for _ in range(min(self._threads, len(waiting)) - 1)]
        try:
            work()
        finally:
            waiting.clear()
        for job in jobs:
            job.result()
        order = [row for rows, _ in done for row in rows]
        return restored(joined(outputs for _, outputs in done), order)

    def _share_out(self, sizes: list[int]) -> list[list[int]]:
        """The numbers of the rows for each call, of like sizes within it, the longest last."""
        total = sum(sizes)
        calls = -(-total // (CALL_BYTES * self._threads)) * self._threads
        shares, before = defaultdict(list), 0
        for row in sorted(range(len(sizes)), key=sizes.__getitem__):
            shares[(before + sizes[row] // 2) * calls // total].append(row)
            before += sizes[row]
        return list(shares.values())
