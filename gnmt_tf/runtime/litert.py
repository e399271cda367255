"""The int8 .tflite on LiteRT, with one interpreter for each busy core."""

import queue
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from more_itertools import iter_except

from gnmt_tf import native
from gnmt_tf.folder import ModelFolder
from gnmt_tf.runtime.interpreter import LiteWorker
from gnmt_tf.runtime.translation import Translation

_CALL_BYTES = 8192


class LiteEngine:
    """Spreads texts over threads. It is safe to call from several at once."""

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        self._folder = folder
        self._threads = threads or native.cores()
        self._pool = ThreadPoolExecutor(self._threads)
        self._idle = queue.LifoQueue[LiteWorker]()
        self._idle.put(LiteWorker(folder))

    def translate(self, texts: Sequence[bytes]) -> list[Translation]:
        """The best translation of each text."""
        results: dict[int, Translation] = {}
        waiting = self._share_out(texts)
        helpers = min(self._threads, len(waiting)) - 1
        jobs = [self._pool.submit(self._work, texts, waiting, results) for _ in range(helpers)]
        try:
            self._work(texts, waiting, results)
        finally:
            waiting.clear()
        for job in jobs:
            job.result()
        return [results[index] for index in range(len(texts))]

    def _share_out(self, texts: Sequence[bytes]) -> list[list[int]]:
        """The numbers of the texts for each call, of like lengths within it, the longest last."""
        total = sum(map(len, texts)) + len(texts)
        calls = -(-total // (_CALL_BYTES * self._threads)) * self._threads
        shares, before = defaultdict(list), 0
        for index in sorted(range(len(texts)), key=lambda index: len(texts[index])):
            size = len(texts[index]) + 1
            shares[(before + size // 2) * calls // total].append(index)
            before += size
        return list(shares.values())

    def _work(
        self, texts: Sequence[bytes], waiting: list[list[int]], results: dict[int, Translation]
    ) -> None:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = LiteWorker(self._folder)
        for call in iter_except(waiting.pop, IndexError):
            results.update(zip(call, worker.translate([texts[i] for i in call]), strict=True))
        self._idle.put(worker)
