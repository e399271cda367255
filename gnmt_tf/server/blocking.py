"""Runs code that blocks, such as a document's parser, beside the event loop."""

import asyncio
import concurrent.futures
from collections.abc import Callable

from gnmt_tf.errors import UserError
from gnmt_tf.formats.signatures import Columns
from gnmt_tf.runtime.translator import Translator
from gnmt_tf.server.monitoring import Visit
from gnmt_tf.server.refusals import RefusalError
from gnmt_tf.server.service import Service
from gnmt_tf.server.version import ModelVersion

_THREADS = concurrent.futures.ThreadPoolExecutor(1 << 16)
"""They start when needed, and the queue bounds them. With fewer, a line would wait for a file."""


async def in_thread[T](work: Callable[[], T]) -> T:
    """What `work` returns. Its `UserError` is the client's mistake."""
    try:
        return await asyncio.wrap_future(_THREADS.submit(work))
    except UserError as error:
        raise RefusalError(str(error)) from None


async def with_translator[T](
    service: Service, visit: Visit, version: ModelVersion, work: Callable[[Translator], T]
) -> T:
    """As `in_thread`, with a translator whose calls take their turns and end with the request."""
    loop, calls = asyncio.get_running_loop(), set[asyncio.Task[Columns]]()
    ended = False

    async def predict(signature: str, inputs: Columns) -> Columns:
        if ended:
            raise asyncio.CancelledError
        calls.add(call := loop.create_task(service.predict(visit, version, signature, inputs)))
        call.add_done_callback(calls.remove)
        return await call

    def run(signature: str, inputs: Columns) -> Columns:
        return asyncio.run_coroutine_threadsafe(predict(signature, inputs), loop).result()

    try:
        return await in_thread(lambda: work(Translator(run, visit.uses(version).folder)))
    finally:
        ended = True
        for call in calls:
            call.cancel()
