"""Shares the cores among requests: small ones are merged, and large ones take turns in parts."""

import asyncio
import collections
import itertools
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from more_itertools import iter_except

from gnmt_tf.formats.limits import MAX_BEAM
from gnmt_tf.formats.signatures import CALL_BYTES, Columns, joined, row_count, row_sizes, take
from gnmt_tf.runtime.dispatch import plan
from gnmt_tf.server.version import ModelVersion

SHORT_BYTES = 2048
"""A request of at most this cost is one that a person may be waiting for."""
_LEAST_SHARED_BYTES = 1024
"""Less than this gains nothing from a second core."""
_USUAL_BEAM = 4
_REMEMBERED_CALLS = 32
_MOST_GATHERING_SECONDS = 0.02
_GRACE_SECONDS = 0.3
"""An abandoned call may take this long to end by itself, which saves starting another process."""


class Job(NamedTuple):
    """Some rows of one request."""

    version: ModelVersion
    signature: str
    inputs: Columns
    cost: int
    result: asyncio.Future[Columns]


_Run = Callable[[ModelVersion, str, Columns], Awaitable[Columns]]


class Lane:
    """A queue of jobs, and `width` calls at a time. A call merges those that can share it."""

    def __init__(self, run: _Run, width: int, *, cancellable: bool = False) -> None:
        self._run, self._width, self._cancellable = run, width, cancellable
        self._waiting: list[Job] = []
        self._calls: dict[asyncio.Task[None], int] = {}
        """How many jobs each has."""

    def submit(self, job: Job) -> None:
        """Its `result` will be set, unless it is cancelled first."""
        self._waiting.append(job)
        self._start_calls()

    def _start_calls(self) -> None:
        while len(self._calls) < self._width and (jobs := self._take(self._batch_size())):
            call = asyncio.create_task(self._call(jobs))
            self._calls[call] = len(jobs)
            call.add_done_callback(self._ended)
            if self._cancellable:
                _cancel_once_abandoned(call, jobs)

    def _ended(self, call: asyncio.Task[None]) -> None:
        del self._calls[call]
        self._start_calls()

    def _batch_size(self) -> int:
        """The most jobs that the next call may take."""
        return len(self._waiting)

    def _take(self, most: int) -> list[Job]:
        """The oldest job that is still wanted, and those that can share its call."""
        taken: list[Job] = []
        left, room = [], CALL_BYTES
        for job in self._waiting:
            if job.result.cancelled():
                continue
            if len(taken) == most or (taken and (job[:2] != taken[0][:2] or job.cost > room)):
                left.append(job)
            else:
                taken.append(job)
                room -= job.cost
        self._waiting = left
        return taken

    async def _call(self, jobs: list[Job]) -> None:
        try:
            outputs = await self._run(*jobs[0][:2], joined(job.inputs for job in jobs))
        except Exception as error:
            for job in jobs:
                if not job.result.cancelled():
                    job.result.set_exception(error)
            return
        bounds = itertools.accumulate((row_count(job.inputs) for job in jobs), initial=0)
        for job, (start, end) in zip(jobs, itertools.pairwise(bounds), strict=True):
            if not job.result.cancelled():
                job.result.set_result({name: rows[start:end] for name, rows in outputs.items()})


class GatheringLane(Lane):
    """Gives each call an equal share of the clients, and waits for them as long as a call takes.

    Much of a short call's cost is the same for one line as for ten. Left to itself, a free thread
    would leave with the first of the clients that have just been answered. A lone one never waits.
    """

    def __init__(self, run: _Run, width: int) -> None:
        super().__init__(run, width)
        self._loads = collections.deque[int](maxlen=_REMEMBERED_CALLS)
        """How many jobs there were as each recent call ended."""
        self._call_seconds = 0.0
        self._deadline: asyncio.TimerHandle | None = None

    async def _call(self, jobs: list[Job]) -> None:
        began = time.perf_counter()
        await super()._call(jobs)
        self._call_seconds = time.perf_counter() - began
        self._loads.append(len(self._waiting) + sum(self._calls.values()))

    def _batch_size(self) -> int:
        waiting, running = len(self._waiting), sum(self._calls.values())
        clients = max([waiting + running, *self._loads])
        share = -(-clients // self._width)
        if waiting >= min(share, clients - running):
            if self._deadline:
                self._deadline.cancel()
                self._deadline = None
            return share
        if waiting and not self._deadline:
            seconds = min(self._call_seconds, _MOST_GATHERING_SECONDS)
            self._deadline = asyncio.get_running_loop().call_later(seconds, self._give_up)
        return 0

    def _give_up(self) -> None:
        self._loads.clear()
        self._deadline = None
        self._start_calls()


def _cancel_once_abandoned(call: asyncio.Task[None], jobs: list[Job]) -> None:
    def check(_: object) -> None:
        if all(job.result.cancelled() for job in jobs):
            call.get_loop().call_later(_GRACE_SECONDS, call.cancel)

    for job in jobs:
        job.result.add_done_callback(check)


class Scheduler:
    """Gives each kind of work its own lane, so that none waits behind a slower kind."""

    def __init__(self, width: int) -> None:
        self._width, self._threads = width, ThreadPoolExecutor(4 * width)
        self._short = GatheringLane(self._in_thread, width)
        self._saved_model = Lane(self._in_thread, width)
        self._bulk, self._long_rows = (
            Lane(self._in_worker, width, cancellable=True) for _ in range(2)
        )

    async def run(self, version: ModelVersion, signature: str, inputs: Columns) -> Columns:
        """A signature's outputs, for one row or more. Cancelling it stops the work."""
        sizes, effort = row_sizes(inputs), _effort(inputs)
        cost = sum(sizes) * effort

        async def run_part(part: Columns, part_cost: int) -> Columns:
            if signature not in version.lite_signatures:
                lane = self._saved_model
            elif cost <= SHORT_BYTES:
                lane = self._short
            else:
                lane = self._bulk if part_cost <= 2 * CALL_BYTES else self._long_rows
            result = asyncio.get_running_loop().create_future()
            lane.submit(Job(version, signature, part, part_cost, result))
            return await result

        if cost <= _LEAST_SHARED_BYTES:
            return await run_part(inputs, cost)
        shares = min(self._width, cost // _LEAST_SHARED_BYTES + 1)
        waiting, order, done = plan(inputs, shares, CALL_BYTES // effort), [], []

        # A request has only so many parts in the lanes, and so takes turns with the others.
        async def run_parts() -> None:
            for rows in iter_except(waiting.pop, IndexError):
                done.append(
                    await run_part(take(inputs, rows), sum(sizes[r] for r in rows) * effort)
                )
                order.extend(rows)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(shares):
                    group.create_task(run_parts())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return take(joined(done), sorted(range(len(order)), key=order.__getitem__))

    def _in_thread(self, version: ModelVersion, name: str, inputs: Columns) -> Awaitable[Columns]:
        return asyncio.wrap_future(self._threads.submit(version.run, name, inputs))

    def _in_worker(self, version: ModelVersion, name: str, inputs: Columns) -> Awaitable[Columns]:
        return version.run_in_worker(name, inputs, self._threads)


def _effort(inputs: Columns) -> int:
    """About how many times the usual work a byte of this request takes."""
    beam = max([_USUAL_BEAM, *inputs.get("beam", ()), *inputs.get("n_best", ())])
    return -(-min(beam, MAX_BEAM) // _USUAL_BEAM)
