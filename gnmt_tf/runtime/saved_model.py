"""The float SavedModel on TensorFlow: the graph that TF Serving runs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from more_itertools import constrained_batches

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.limits import NARROW_UNITS, Status
from gnmt_tf.runtime.translation import Translation

_CALL_BYTES = 1 << 16


class SavedModelEngine:
    """Serves every search option, from a session as the server does."""

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        narrow = folder.metadata()["settings"]["units"] <= NARROW_UNITS
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=1 if narrow else threads,
            inter_op_parallelism_threads=threads,
            use_per_session_threads=True,
            allow_soft_placement=True,
            gpu_options={"allow_growth": True},
        )
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        try:
            with self._session.graph.as_default():
                loaded = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder.path))
        except (OSError, ValueError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            raise UserError(f"the SavedModel in {folder.path} is missing or damaged") from error
        self._signatures = loaded.signature_def

    def translate(
        self, texts: Sequence[bytes], beam: int | None = None, n_best: int = 1
    ) -> list[Translation]:
        """Each text's best translation, with `n_best - 1` alternatives."""
        batches = constrained_batches(
            texts, _CALL_BYTES, get_len=lambda t: len(t) + 1, strict=False
        )
        if beam is None and n_best == 1:
            return [result for batch in batches for result in self._best(batch)]
        return [result for batch in batches for result in self._n_best(batch, beam or 0, n_best)]

    def _run(self, name: str, outputs: list[str], **inputs: Any) -> Iterator[tuple[Any, ...]]:
        """Call a signature, and give the outputs row by row."""
        signature = self._signatures[name]
        columns = self._session.run(
            [signature.outputs[key].name for key in outputs],
            {signature.inputs[key].name: np.array(value, object) for key, value in inputs.items()},
        )
        return zip(*(column.tolist() for column in columns), strict=True)

    def _best(self, texts: Sequence[bytes]) -> list[Translation]:
        rows = self._run("serving_default", ["translation", "score", "status"], text=texts)
        return [Translation(text.decode(), score, Status(status)) for text, score, status in rows]

    def _n_best(self, texts: Sequence[bytes], beam: int, n_best: int) -> list[Translation]:
        outputs, results = ["translations", "scores", "count", "status"], []
        options = {"beam": [beam] * len(texts), "n_best": [n_best] * len(texts)}
        for found, scores, count, status in self._run("n_best", outputs, text=texts, **options):
            # Different pieces can spell one text.
            distinct: dict[str, float] = {}
            for text, score in zip(found[:count], scores, strict=False):
                distinct.setdefault(text.decode(), score)
            best, *others = distinct.items()
            alternatives = tuple(Translation(*other) for other in others)
            results.append(Translation(*best, Status(status), alternatives))
        return results
