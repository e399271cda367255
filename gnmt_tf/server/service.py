"""What every protocol does with a request: admit it, run it and record it."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator

from grpc import StatusCode

from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_REQUEST_BYTES
from gnmt_tf.formats.signatures import Columns, row_count, row_sizes
from gnmt_tf.server.access import Access
from gnmt_tf.server.batching import SHORT_BYTES, Scheduler
from gnmt_tf.server.catalog import Catalog
from gnmt_tf.server.monitoring import Monitor, Visit
from gnmt_tf.server.refusals import RefusalError, check_size
from gnmt_tf.server.version import ModelVersion

log = logging.getLogger(__name__)

_QUEUE_BYTES = 8 * MAX_REQUEST_BYTES
_PARSERS_A_THREAD = 4
_DRAIN_POLL_SECONDS = 0.05


class Service:
    """The served models, used on the event loop. `queue` bounds the requests in hand."""

    def __init__(
        self, catalog: Catalog, access: Access, monitor: Monitor, threads: int, queue: int
    ) -> None:
        self.catalog, self.access, self.monitor = catalog, access, monitor
        self._scheduler, self._places = Scheduler(threads), queue
        self._visits = self._queued = self._queued_bytes = 0
        self._closed = False
        self.parsers = asyncio.Semaphore(_PARSERS_A_THREAD * threads)
        """Bounds the worker processes that read and write documents."""
        monitor.in_hand.set_function(lambda: self._queued)

    @contextlib.contextmanager
    def visit(self, client: str, route: str) -> Iterator[Visit]:
        """Lasts from a request's headers to its answer."""
        visit = Visit(client, route)
        self._visits += 1
        try:
            if self._closed:
                raise RefusalError("the server is stopping", StatusCode.UNAVAILABLE)
            yield visit
        except RefusalError as error:
            visit.code = error.code
            raise
        except asyncio.CancelledError:
            visit.code = StatusCode.CANCELLED
            raise
        except Exception as error:
            visit.code = StatusCode.INTERNAL
            # Another library's message might quote a user's text.
            cause = error if isinstance(error, UserError) else type(error).__name__
            log.error("%s failed: %s", route, cause)
            raise RefusalError(f"the server failed: {cause}", visit.code) from error
        finally:
            self._visits -= 1
            self.monitor.record(visit)

    @contextlib.contextmanager
    def queued(self, size: int) -> Iterator[None]:
        """Hold a place for a request that has wholly arrived, or refuse it at once."""
        check_size(size)
        too_much = size > SHORT_BYTES and self._queued_bytes + size > _QUEUE_BYTES
        if too_much or self._queued == self._places:
            raise RefusalError("the queue is full: try again later", StatusCode.UNAVAILABLE)
        self._queued, self._queued_bytes = self._queued + 1, self._queued_bytes + size
        try:
            yield
        finally:
            self._queued, self._queued_bytes = self._queued - 1, self._queued_bytes - size

    async def drain(self) -> None:
        """Admit no more requests, and wait for those that have begun."""
        self._closed = True
        while self._visits:
            await asyncio.sleep(_DRAIN_POLL_SECONDS)

    async def predict(
        self, visit: Visit, version: ModelVersion, signature: str, inputs: Columns
    ) -> Columns:
        """Run a signature on inputs that have passed `check_names` and `check_shape`."""
        outputs = version.signature(signature).outputs
        if len(set(map(len, inputs.values()))) > 1:
            raise RefusalError("the inputs have different numbers of rows")
        if not (rows := row_count(inputs)):
            return {name: [] for name in outputs}
        visit.rows += rows
        visit.bytes += sum(row_sizes(inputs)) - rows
        try:
            return await self._scheduler.run(version, signature, inputs)
        except UserError as error:  # which here is no fault of the client's
            log.error("%s failed: %s", signature, error)
            raise RefusalError(f"{signature} failed: {error}", StatusCode.INTERNAL) from error
