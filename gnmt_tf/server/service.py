"""One version of one model, and the checks on a request that both protocols share."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from grpc import StatusCode

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import MAX_REQUEST_BYTES, MAX_REQUEST_ROWS
from gnmt_tf.formats.messages import dimensions, message, read_signatures
from gnmt_tf.formats.signatures import DEFAULT, Columns, row_count
from gnmt_tf.runtime.local import LocalModel, Runtime
from gnmt_tf.server.batching import Batcher
from gnmt_tf.system import native

log = logging.getLogger(__name__)

_QUEUE_BYTES = 8 * MAX_REQUEST_BYTES
_LONGEST_MESSAGE = 500
_DRAIN_POLL_SECONDS = 0.05


class RefusalError(Exception):
    """A request that gets no result. The codes are those that TF Serving gives."""

    def __init__(self, reason: str, code: StatusCode = StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(reason[:_LONGEST_MESSAGE])
        self.code = code


class Service:
    """A served model, used on the event loop. `queue` bounds the requests in hand."""

    def __init__(self, folder: ModelFolder, name: str, threads: int | None, queue: int) -> None:
        self.name, self.version = name, folder.version
        self._model = LocalModel(folder, Runtime.AUTO, threads, spread=False)
        self.languages = self._model.folder.metadata()["languages"]
        self.signatures = read_signatures(self._model.folder.path)
        self._model.run(DEFAULT, {"text": [b"A"]})
        # Each runtime has its own threads, so that loading the SavedModel holds up no translation.
        self._batchers = {
            runtime: Batcher(self._model.run, threads or native.cores())
            for runtime in (Runtime.LITERT, Runtime.SAVEDMODEL)
        }
        self._places, self._closed = queue, False
        self._held: dict[object, int] = {}

    def resolve(self, spec: Any) -> Any:
        """The `ModelSpec` of an answer to a request with this one."""
        if not spec.name:
            raise RefusalError("the request names no model")
        if spec.HasField("version_label"):
            raise RefusalError(f"there is no version label {spec.version_label!r}")
        version = spec.version.value if spec.HasField("version") else self.version
        if (spec.name, version) != (self.name, self.version):
            reason = f"only version {self.version} of model {self.name!r} is served here"
            raise RefusalError(reason, StatusCode.NOT_FOUND)
        return message("ModelSpec")(name=self.name, version={"value": version})

    def status(self, spec: Any) -> Any:
        """A `GetModelStatusResponse`."""
        self.resolve(spec)
        state = {"version": self.version, "state": "AVAILABLE", "status": {}}
        return message("GetModelStatusResponse")(model_version_status=[state])

    def signature(self, name: str) -> Any:
        """The `SignatureDef` of this name."""
        if name not in self.signatures:
            reason = f"the signatures are {', '.join(self.signatures)}, not {name!r}"
            raise RefusalError(reason, StatusCode.FAILED_PRECONDITION)
        return self.signatures[name]

    @contextlib.contextmanager
    def admitted(self) -> Iterator[Callable[[int], None]]:
        """Hold a place for a request, and yield a function that grows it to a size in bytes.

        Both refuse at once if there is no room.
        """
        full = "the server is stopping" if self._closed else "the queue is full: try again later"
        if self._closed or len(self._held) == self._places:
            raise RefusalError(full, StatusCode.UNAVAILABLE)
        ticket = object()

        def grow(size: int) -> None:
            if size > MAX_REQUEST_BYTES:
                reason = f"a request may hold {MAX_REQUEST_BYTES:,} bytes"
                raise RefusalError(reason, StatusCode.RESOURCE_EXHAUSTED)
            self._held[ticket] = max(size, self._held[ticket])
            if sum(self._held.values()) > _QUEUE_BYTES:
                raise RefusalError(full, StatusCode.UNAVAILABLE)

        self._held[ticket] = 0
        try:
            yield grow
        finally:
            del self._held[ticket]

    async def drain(self) -> None:
        """Admit no more requests, and wait for those in hand."""
        self._closed = True
        while self._held:
            await asyncio.sleep(_DRAIN_POLL_SECONDS)

    async def predict(self, signature: str, inputs: Columns) -> Columns:
        """Run a signature on inputs that have passed `check_names` and `check_shape`."""
        if len(set(map(len, inputs.values()))) > 1:
            raise RefusalError("the inputs have different numbers of rows")
        if not row_count(inputs):
            return {name: [] for name in self.signatures[signature].outputs}
        batcher = self._batchers[self._model.runtime_for(signature)]
        try:
            return await batcher.run(signature, inputs)
        except Exception as error:
            # Another library's message might quote a user's text.
            cause = error if isinstance(error, UserError) else type(error).__name__
            reason = f"{signature} failed: {cause}"
            log.error("%s", reason)
            raise RefusalError(reason, StatusCode.INTERNAL) from error


def check_names(given: Collection[str], signature: Any) -> None:
    """Refuse unless these are the signature's inputs."""
    if set(given) != set(signature.inputs):
        raise RefusalError(f"the inputs must be {sorted(signature.inputs)}, not {sorted(given)}")


def check_shape(name: str, shape: Sequence[int], info: Any) -> None:
    """Refuse a shape that does not fit a `TensorInfo`, or that has too many rows."""
    if not shape or shape[0] < 0 or list(shape[1:]) != dimensions(info)[1:]:
        raise RefusalError(f"{name} must have shape {dimensions(info)}, not {list(shape)}")
    check_rows(shape[0])


def check_rows(rows: int) -> None:
    """Refuse a request with more rows than the limit."""
    if rows > MAX_REQUEST_ROWS:
        raise RefusalError(f"a request may have {MAX_REQUEST_ROWS:,} rows, not {rows:,}")
