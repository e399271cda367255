"""A model folder's files, each loaded when a signature first needs it."""

import enum
import threading
from collections.abc import Container
from typing import Protocol

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.signatures import Columns
from gnmt_tf.system import native


class Runtime(enum.StrEnum):
    """Which of a model's files does the work."""

    AUTO = "auto"
    """The .tflite, or the SavedModel for what the .tflite lacks."""
    LITERT = "litert"
    SAVEDMODEL = "savedmodel"
    XLA = "xla"
    """The fixed-point model."""


class Engine(Protocol):
    """Answers as the SavedModel's signatures do."""

    @property
    def signatures(self) -> Container[str]:
        """The names that `run` takes."""

    def run(self, signature: str, inputs: Columns) -> Columns:
        """A signature's outputs. It is safe to call from several threads at once."""


class LocalModel:
    """Every answer comes from the model that was in `folder` when this was made."""

    def __init__(self, folder: ModelFolder, runtime: Runtime, threads: int | None) -> None:
        self.folder = folder = folder.resolved()
        self._metadata = folder.metadata()
        self._runtime, self._threads = runtime, threads
        self._engines: dict[Runtime, Engine] = {}
        self._has_tflite = folder.tflite_file.exists()
        self._loading = threading.Lock()

    def runtime_for(self, signature: str) -> Runtime:
        """The one that `run` uses."""
        if self._runtime != Runtime.AUTO:
            return self._runtime
        lite = self._has_tflite and signature in self._engine(Runtime.LITERT).signatures
        return Runtime.LITERT if lite else Runtime.SAVEDMODEL

    def run(self, signature: str, inputs: Columns) -> Columns:
        """Run the signature of this name on columns of rows."""
        runtime = self.runtime_for(signature)
        engine = self._engine(runtime)
        if signature in engine.signatures:
            return engine.run(signature, inputs)
        if runtime == Runtime.SAVEDMODEL:
            raise UserError(f"{self.folder.path} has no {signature} signature: export it again")
        raise UserError(f"runtime {runtime} has no {signature} signature: use runtime auto")

    def _engine(self, runtime: Runtime) -> Engine:
        if runtime != Runtime.LITERT:
            native.start_tensorflow()
        if runtime not in self._engines:
            with self._loading:
                engine = self._engines.get(runtime) or self._load(runtime)
                if self.folder.metadata() != self._metadata:
                    raise UserError(f"{self.folder.path} has changed: load the model again")
                self._engines[runtime] = engine
        return self._engines[runtime]

    def _load(self, runtime: Runtime) -> Engine:
        if runtime == Runtime.LITERT:
            from gnmt_tf.runtime.litert import LiteEngine

            return LiteEngine(self.folder, self._threads)
        if runtime == Runtime.XLA:
            from gnmt_tf.runtime.traced import xla_engine

            return xla_engine(self.folder)
        from gnmt_tf.runtime.saved_model import SavedModelEngine

        return SavedModelEngine(self.folder, self._threads)
