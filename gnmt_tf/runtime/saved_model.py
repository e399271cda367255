"""The float SavedModel on TensorFlow: the graph that TF Serving runs."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import NARROW_UNITS
from gnmt_tf.formats.signatures import Columns, row_sizes
from gnmt_tf.runtime.dispatch import dispatch
from gnmt_tf.system import native, process

GRAPH_BYTES = 1 << 16
"""Bounds the memory of a call that spreads itself over the cores."""
_DAMAGE = (OSError, ValueError, IndexError, RuntimeError, DecodeError, tf.errors.OpError)
_INLINE_BYTES = 500
"""Less text than this is quicker in the calling thread than in the session's own."""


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
            # Grappler would take two thirds of the time to load, and gain nothing on small ops.
            graph_options={"rewrite_options": {"disable_meta_optimizer": self._narrow}},
        )
        # The session gets its own threads, so that this choice binds no other code.
        with process.environment(TF_OVERRIDE_GLOBAL_THREADPOOL="1"):
            self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        try:
            with process.silenced(), self._session.graph.as_default():
                loaded = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder.path))
        except _DAMAGE as error:
            raise UserError(f"the SavedModel in {folder.path} is missing or damaged") from error
        self._threads = threads or native.cores()
        self.signatures = loaded.signature_def

    def run(self, signature: str, inputs: Columns) -> Columns:
        """Run the signature of this name on columns of rows."""
        run = functools.partial(self._run, self.signatures[signature])
        if self._narrow and "target" in inputs:
            # A search spreads its own batches over the cores, but scoring is one chain of ops.
            return dispatch(run, inputs, threads=self._threads)
        return dispatch(run, inputs, most_bytes=GRAPH_BYTES)

    def _run(self, signature: Any, inputs: Columns) -> Columns:
        inline = self._narrow and sum(row_sizes(inputs)) < _INLINE_BYTES
        outputs = self._session.run(
            {key: tensor.name for key, tensor in signature.outputs.items()},
            {signature.inputs[key].name: np.array(value, object) for key, value in inputs.items()},
            tf.compat.v1.RunOptions(inter_op_thread_pool=-1 if inline else 0),
        )
        return {key: column.tolist() for key, column in outputs.items()}
