"""Runs errands beside the event loop. Their calls take turns, and end with the request."""

import asyncio
import concurrent.futures
from collections.abc import Awaitable, Callable
from typing import Any

from gnmt_tf.errors import UserError
from gnmt_tf.formats.signatures import Columns
from gnmt_tf.server.errands import Call
from gnmt_tf.server.refusals import RefusalError
from gnmt_tf.server.worker import Relay, Worker, WorkerEndedError

Predict = Callable[[str, Columns], Awaitable[Columns]]

_THREADS = concurrent.futures.ThreadPoolExecutor(1 << 16)
"""They start when needed, and the queue bounds them. With fewer, a line would wait for a file."""


async def in_thread[T](work: Callable[..., T], *arguments: Any) -> T:
    """What `work` returns. Its `UserError` is the client's mistake."""
    try:
        return await asyncio.wrap_future(_THREADS.submit(work, *arguments))
    except WorkerEndedError:
        raise
    except UserError as error:
        raise RefusalError(str(error)) from None


async def run_here[T](errand: Callable[[Relay], T], predict: Predict | None) -> T:
    """In a thread, which is quick to start but can be stopped only at a `Call`."""
    loop, calls = asyncio.get_running_loop(), list[asyncio.Future[Columns]]()
    ended = False

    async def answer(call: Call) -> Columns:
        if ended or not predict:
            raise asyncio.CancelledError
        calls[:] = [asyncio.ensure_future(predict(*call))]
        return await calls[0]

    def relay(call: Call) -> Columns:
        return asyncio.run_coroutine_threadsafe(answer(call), loop).result()

    try:
        return await in_thread(errand, relay)
    finally:
        ended = True
        for call in calls:
            call.cancel()


async def run_apart[T](errand: Callable[[Relay], T], predict: Predict | None) -> T:
    """In a worker process of its own."""
    worker = Worker()
    try:
        message = await in_thread(worker.relay, errand)
        while predict and isinstance(message, Call):
            message = await in_thread(worker.relay, await predict(*message))
        return message
    finally:
        worker.stop()
