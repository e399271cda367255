"""One version of a model, loaded, and the engines that run it."""

import asyncio
import contextlib
import functools
from concurrent.futures import Executor
from typing import Any

from grpc import StatusCode

from gnmt_tf.folder import ModelFolder, languages_of
from gnmt_tf.formats.messages import message, read_signatures
from gnmt_tf.formats.signatures import DEFAULT, Columns
from gnmt_tf.runtime.litert import LiteEngine
from gnmt_tf.runtime.local import LocalModel, Runtime
from gnmt_tf.server.refusals import RefusalError
from gnmt_tf.server.snapshot import Snapshot
from gnmt_tf.server.worker import Worker, WorkerEndedError, answer_calls

_IDLE_SECONDS = 60
"""A worker process with nothing to do for this long gives its memory back."""
_WARM_UP = ([b"Hello."], [b"Hello.", b"It is 5 km from here."])


class ModelVersion:
    """It has translated once by the time it exists. A request keeps the one that it began with."""

    def __init__(self, name: str, folder: ModelFolder, threads: int) -> None:
        self.name, self.number, folder = name, folder.version, folder.resolved()
        self.folder = Snapshot.of(folder)
        self.languages = languages_of(self.folder.stored)
        self.signatures = read_signatures(folder.path)
        self._saved_model = LocalModel(folder, Runtime.SAVEDMODEL, threads)
        self._lite = LiteEngine(self.folder, threads) if self.folder.tflite else None
        self.lite_signatures = self._lite.signatures if self._lite else set()
        self._workers: dict[Worker, asyncio.TimerHandle] = {}
        for texts in _WARM_UP:
            self.run(DEFAULT, {"text": texts})

    def spec(self) -> Any:
        """Its `ModelSpec`."""
        return message("ModelSpec")(name=self.name, version={"value": self.number})

    def signature(self, name: str) -> Any:
        """The `SignatureDef` of this name."""
        if name not in self.signatures:
            reason = f"the signatures are {', '.join(self.signatures)}, not {name!r}"
            raise RefusalError(reason, StatusCode.FAILED_PRECONDITION)
        return self.signatures[name]

    def run(self, signature: str, inputs: Columns) -> Columns:
        """A signature's outputs, from the calling thread."""
        if self._lite and signature in self.lite_signatures:
            return self._lite.run(signature, inputs, threads=1)
        return self._saved_model.run(signature, inputs)

    async def run_in_worker(self, signature: str, inputs: Columns, threads: Executor) -> Columns:
        """The same from a process of low priority, which cancelling ends."""
        loop = asyncio.get_running_loop()

        async def run_in(worker: Worker, *start: object) -> Columns:
            try:
                for sent in (*start, (signature, inputs)):
                    outputs = await loop.run_in_executor(threads, worker.relay, sent)
            except BaseException:
                worker.stop()
                raise
            self._workers[worker] = loop.call_later(_IDLE_SECONDS, self._dismiss, worker)
            return outputs

        if self._workers:
            idle, dismissal = self._workers.popitem()
            dismissal.cancel()
            with contextlib.suppress(WorkerEndedError):  # perhaps before this call
                return await run_in(idle)
        return await run_in(Worker(), functools.partial(answer_calls, self.folder))

    def dismiss_workers(self) -> None:
        """End the idle worker processes."""
        for worker in list(self._workers):
            self._dismiss(worker)

    def _dismiss(self, worker: Worker) -> None:
        self._workers.pop(worker).cancel()
        worker.stop()
