"""The float SavedModel on TensorFlow: the graph that TF Serving runs."""

from collections.abc import Sequence

import tensorflow as tf
from google.protobuf.message import DecodeError
from more_itertools import constrained_batches

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.limits import Status
from gnmt_tf.runtime.translation import Translation

_CALL_BYTES = 1 << 16


class SavedModelEngine:
    """Serves every search option."""

    def __init__(self, folder: ModelFolder) -> None:
        try:
            self._model = tf.saved_model.load(str(folder.path))
        except (OSError, ValueError, IndexError, DecodeError, tf.errors.OpError) as error:
            raise UserError(f"the SavedModel in {folder.path} is missing or damaged") from error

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

    def _best(self, texts: Sequence[bytes]) -> list[Translation]:
        out = self._model.signatures["serving_default"](text=tf.constant(texts))
        columns = (out[name].numpy().tolist() for name in ("translation", "score", "status"))
        return [
            Translation(text.decode(), score, Status(status))
            for text, score, status in zip(*columns, strict=True)
        ]

    def _n_best(self, texts: Sequence[bytes], beam: int, n_best: int) -> list[Translation]:
        out = self._model.signatures["n_best"](
            text=tf.constant(texts),
            beam=tf.fill([len(texts)], beam),
            n_best=tf.fill([len(texts)], n_best),
        )
        names = ("translations", "scores", "count", "status")
        results = []
        for found, scores, count, status in zip(
            *(out[n].numpy().tolist() for n in names), strict=True
        ):
            # Different pieces can spell one text.
            distinct: dict[str, float] = {}
            for text, score in zip(found[:count], scores, strict=False):
                distinct.setdefault(text.decode(), score)
            best, *others = distinct.items()
            alternatives = tuple(Translation(*other) for other in others)
            results.append(Translation(*best, Status(status), alternatives))
        return results
