"""Which of a run's weights get exported: those that score best on the dev sets."""

import dataclasses
import logging
import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

from gnmt_tf.data.folder import DevSets
from gnmt_tf.formats import checkpoints
from gnmt_tf.models import weights
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.training.log import TrainingLog
from gnmt_tf.training.run import Run
from gnmt_tf.training.validation import Validator

log = logging.getLogger(__name__)

Values = Mapping[str, np.ndarray]
_QUANTIZED_BONUS = 0.5
"""In BLEU. Weights trained in 8 bits are preferred, but not once they have overfitted."""


class BestCheckpoint:
    """Scores weights in `model`'s network, a copy that lives outside any strategy."""

    def __init__(self, run: Run, model: TrainedModel, dev: DevSets, log: TrainingLog) -> None:
        self._run, self._model, self._recipe = run, model, model.settings.training
        self._weights, self._validate = weights.named_weights(model.network), Validator(model, dev)
        self._best = checkpoints.load(run.best).notes["training"] if run.best.exists() else None
        self._log = log

    def evaluate(self, values: Values, facts: Mapping[str, Any], **logged: Any) -> float:
        """Score, record, and keep the weights if they are the best. Return their mean BLEU.

        `facts` has `step`, `minutes` and `quantized`.
        """
        ranges = weights.input_ranges(self._model.network)
        # Ranges that training has stopped measuring no longer fit the weights.
        kept = {name: v for name, v in values.items() if facts["quantized"] or name not in ranges}
        weights.assign(self._weights, kept)
        scores, rows = self._validate()
        bleu = statistics.fmean(scores.values())
        result = {**facts, "dev_bleu": round(bleu, 2)}
        if improved := self._best is None or self._rank(result) >= self._rank(self._best):
            self._best = result
            notes = dataclasses.replace(self._model, training=result).metadata()
            checkpoints.save(self._run.best, self._weights, notes)
        by_set = {name: round(score, 2) for name, score in scores.items()}
        self._log.evaluation(result | logged | {"dev_sets": by_set}, rows)
        mean = f", mean of the last {facts['averaged']}" if "averaged" in facts else ""
        each = "".join(f"; {name} {x:.2f}" for name, x in scores.items() if len(scores) > 1)
        best = " (best so far)" * improved
        log.info("step %d%s: dev BLEU %.2f%s%s", facts["step"], mean, bleu, best, each)
        return bleu

    def _rank(self, result: Mapping[str, Any]) -> tuple[float, bool]:
        """The starting model wins a tie."""
        quantized = bool(self._recipe.quantize and result.get("quantized"))
        return result["dev_bleu"] + _QUANTIZED_BONUS * quantized, result["step"] == 0

    def snapshot(self, step: int) -> None:
        """Keep the weights that were evaluated last, for `evaluate_average`."""
        if self._recipe.average > 1:
            checkpoints.save(self._run.snapshots / f"{step:012}.npz", self._weights, {})
            for old in self._run.kept_snapshots()[: -self._recipe.average]:
                old.unlink()

    def evaluate_average(self, values: Values, facts: Mapping[str, Any]) -> None:
        """Evaluate `values` with each trained weight replaced by its remembered mean."""
        paths = self._run.kept_snapshots()
        if len(paths) > 1:
            mean = {name: 0 * values[name] for name, w in self._weights.items() if w.trainable}
            for arrays, _ in map(checkpoints.load, paths):
                for name in mean:
                    mean[name] += arrays[name] / len(paths)
            self.evaluate({**values, **mean}, {**facts, "averaged": len(paths)})
