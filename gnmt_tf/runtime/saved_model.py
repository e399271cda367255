"""The float SavedModel on TensorFlow: the graph that TF Serving runs."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from gnmt_tf import native, process
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.limits import NARROW_UNITS
from gnmt_tf.runtime.dispatch import dispatch
from gnmt_tf.signatures import Columns, row_sizes

_GRAPH_BYTES = 1 << 16
"""Bounds the memory of a call that spreads itself over the cores."""
_INLINE_BYTES = 500
"""Less text than this is quicker in the calling thread than in the session's own."""


def run_function(function: Any, inputs: Columns) -> Columns:
    """Call a `tf.function` that is not in a session, and whose inputs are named."""

    def run(call: Columns) -> Columns:
        tensors = (tf.constant(call[spec.name], spec.dtype) for spec in function.input_signature)
        return {name: x.numpy().tolist() for name, x in function(*tensors).items()}

    return dispatch(run, inputs, most_bytes=_GRAPH_BYTES)


@contextlib.contextmanager
def opening(path: Path) -> Iterator[None]:
    """Turn a failure to load the SavedModel at `path` into a message."""
    try:
        with process.silenced():
            yield
    except (OSError, ValueError, IndexError, RuntimeError, DecodeError, tf.errors.OpError) as error:
        raise UserError(f"the SavedModel in {path} is missing or damaged") from error


class SavedModelEngine:
    """Serves every signature, from a session as the server does."""

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        self._narrow = folder.metadata()["settings"]["units"] <= NARROW_UNITS
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=1 if self._narrow else threads,
            inter_op_parallelism_threads=threads,
            use_per_session_threads=True,
            allow_soft_placement=True,
            gpu_options={"allow_growth": True},
        )
        # The session gets its own threads, so that this choice binds no other code.
        with process.environment(TF_OVERRIDE_GLOBAL_THREADPOOL="1"):
            self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with opening(folder.path), self._session.graph.as_default():
            loaded = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder.path))
        self._threads = threads or native.cores()
        self.signatures = loaded.signature_def

    def run(self, signature: str, inputs: Columns) -> Columns:
        """A signature's outputs."""
        run = functools.partial(self._run, self.signatures[signature])
        if self._narrow and "target" in inputs:
            # A search spreads its own batches over the cores, but scoring is one chain of ops.
            return dispatch(run, inputs, threads=self._threads)
        return dispatch(run, inputs, most_bytes=_GRAPH_BYTES)

    def _run(self, signature: Any, inputs: Columns) -> Columns:
        inline = self._narrow and sum(row_sizes(inputs)) < _INLINE_BYTES
        outputs = self._session.run(
            {key: tensor.name for key, tensor in signature.outputs.items()},
            {signature.inputs[key].name: np.array(value, object) for key, value in inputs.items()},
            tf.compat.v1.RunOptions(inter_op_thread_pool=-1 if inline else 0),
        )
        return {key: column.tolist() for key, column in outputs.items()}
