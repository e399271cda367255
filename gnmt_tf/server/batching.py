"""Shares the cores among requests: small ones are merged, and large ones take turns in parts."""

import asyncio
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from more_itertools import chunked

from gnmt_tf.formats.signatures import CALL_BYTES, Columns, joined, row_count, row_sizes, split

_LEAST_PART_BYTES = 1024


class _Job(NamedTuple):
    signature: str
    inputs: Columns
    size: int
    result: Future[Columns]


class Batcher:
    """Dynamic batching. Nothing waits for a batch to fill: a free thread takes what is there."""

    def __init__(self, run: Callable[[str, Columns], Columns], threads: int) -> None:
        self._run, self._threads = run, threads
        self._pool = ThreadPoolExecutor(threads)
        self._waiting: list[_Job] = []
        self._lock = threading.Lock()

    async def run(self, signature: str, inputs: Columns) -> Columns:
        """A signature's outputs. If cancelled, parts not yet begun are dropped."""
        size = sum(row_sizes(inputs))
        if size <= _LEAST_PART_BYTES:
            return await self._submit(signature, inputs, size)
        share = min(
            max(size // self._threads + _LEAST_PART_BYTES // 2, _LEAST_PART_BYTES), CALL_BYTES
        )
        outputs = []
        for turn in chunked(split(inputs, share), self._threads):
            jobs = (self._submit(signature, part, sum(row_sizes(part))) for part in turn)
            outputs += await asyncio.gather(*jobs)
        return joined(outputs)

    def _submit(self, signature: str, inputs: Columns, size: int) -> asyncio.Future[Columns]:
        job = _Job(signature, inputs, size, Future())
        with self._lock:
            self._waiting.append(job)
        self._pool.submit(self._work)
        return asyncio.wrap_future(job.result)

    def _take(self) -> list[_Job]:
        """The oldest job that is still wanted, and those that can share its call."""
        taken: list[_Job] = []
        with self._lock:
            left, room = [], CALL_BYTES
            for job in self._waiting:
                if taken and (job.signature != taken[0].signature or job.size > room):
                    left.append(job)
                elif job.result.set_running_or_notify_cancel():
                    taken.append(job)
                    room -= job.size
            self._waiting = left
        return taken

    def _work(self) -> None:
        if not (jobs := self._take()):
            return
        try:
            outputs = self._run(jobs[0].signature, joined(job.inputs for job in jobs))
        except Exception as error:
            for job in jobs:
                job.result.set_exception(error)
            return
        bounds = itertools.accumulate((row_count(job.inputs) for job in jobs), initial=0)
        for job, (start, end) in zip(jobs, itertools.pairwise(bounds), strict=True):
            job.result.set_result({name: column[start:end] for name, column in outputs.items()})
