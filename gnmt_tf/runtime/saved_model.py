"""The float SavedModel on TensorFlow: the graph that TF Serving runs."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from more_itertools import constrained_batches

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.limits import NARROW_UNITS, Status
from gnmt_tf.runtime.translation import Translation, translations

_CALL_BYTES = 1 << 16
_INLINE_BYTES = 500
"""Less text than this is quicker in the calling thread than in the session's own."""


def calls(texts: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    """The texts in groups that bound a graph's memory."""
    return constrained_batches(texts, _CALL_BYTES, get_len=lambda t: len(t) + 1, strict=False)


@contextlib.contextmanager
def opening(path: Path) -> Iterator[None]:
    """Turn a failure to load the SavedModel at `path` into a message."""
    try:
        yield
    except (OSError, ValueError, IndexError, RuntimeError, DecodeError, tf.errors.OpError) as error:
        raise UserError(f"the SavedModel in {path} is missing or damaged") from error


class SavedModelEngine:
    """Serves every search option, from a session as the server does."""

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        self._narrow = folder.metadata()["settings"]["units"] <= NARROW_UNITS
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=1 if self._narrow else threads,
            inter_op_parallelism_threads=threads,
            use_per_session_threads=True,
            allow_soft_placement=True,
            gpu_options={"allow_growth": True},
        )
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with opening(folder.path), self._session.graph.as_default():
            loaded = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder.path))
        self._signatures = loaded.signature_def

    def translate(
        self, texts: Sequence[bytes], beam: int | None = None, n_best: int = 1
    ) -> list[Translation]:
        """Each text's best translation, with `n_best - 1` alternatives."""
        batches = calls(texts)
        if beam is None and n_best == 1:
            return [result for batch in batches for result in self._best(batch)]
        return [result for batch in batches for result in self._n_best(batch, beam or 0, n_best)]

    def _run(self, name: str, outputs: list[str], **inputs: Any) -> list[list[Any]]:
        """Call a signature."""
        signature = self._signatures[name]
        inline = self._narrow and sum(map(len, inputs["text"])) < _INLINE_BYTES
        columns = self._session.run(
            [signature.outputs[key].name for key in outputs],
            {signature.inputs[key].name: np.array(value, object) for key, value in inputs.items()},
            tf.compat.v1.RunOptions(inter_op_thread_pool=-1 if inline else 0),
        )
        return [column.tolist() for column in columns]

    def _best(self, texts: Sequence[bytes]) -> list[Translation]:
        outputs = ["translation", "score", "status"]
        return translations(*self._run("serving_default", outputs, text=texts))

    def _n_best(self, texts: Sequence[bytes], beam: int, n_best: int) -> list[Translation]:
        outputs, results = ["translations", "scores", "count", "status"], []
        options = {"beam": [beam] * len(texts), "n_best": [n_best] * len(texts)}
        columns = self._run("n_best", outputs, text=texts, **options)
        for found, scores, count, status in zip(*columns, strict=True):
            # Different pieces can spell one text.
            distinct: dict[str, float] = {}
            for text, score in zip(found[:count], scores, strict=False):
                distinct.setdefault(text.decode(), score)
            best, *others = distinct.items()
            alternatives = tuple(Translation(*other) for other in others)
            results.append(Translation(*best, Status(status), alternatives))
        return results
