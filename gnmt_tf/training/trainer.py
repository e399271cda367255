"""The training loop."""

import dataclasses
import json
import logging
import time

import numpy as np
import tf_keras as keras

from gnmt_tf.config import Settings
from gnmt_tf.errors import UserError
from gnmt_tf.models import weights
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.training import checkpoints, schedules
from gnmt_tf.training.preparation import Prepared
from gnmt_tf.training.progress import ProgressBar
from gnmt_tf.training.run import Run
from gnmt_tf.training.step import TrainStep
from gnmt_tf.training.validation import Validator

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 45.0
_MAX_SKIPPED_IN_A_ROW = 20


@dataclasses.dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    epoch: int = 0
    batch: int = 0
    """Within the epoch."""
    seconds: float = 0.0
    skipped: int = 0
    """Steps whose gradient was not finite."""
    evaluated: int = 0
    """The step of the last evaluation."""


class Trainer:
    """Trains a prepared run from its checkpoint, if it has one, to the end of its budget."""

    def __init__(self, run: Run, settings: Settings, languages: tuple[str, str] | None) -> None:
        self._run, self._settings = run, settings
        self._data = Prepared(run.data)
        keras.utils.set_random_seed(settings.training.seed)
        network = GNMT(settings.model, len(self._data.codec.vocabulary))
        self._model = TrainedModel(network, self._data.codec, settings, languages)
        self._step = TrainStep(network, settings.training)
        self._weights = weights.named_weights(network)
        optimizer = {f"optimizer/{k}": v for k, v in self._step.optimizer_state.items()}
        self._variables = self._weights | optimizer
        self.position = Position()
        if run.checkpoint.exists():
            arrays, notes = checkpoints.load(run.checkpoint)
            self._data.codec.require(notes["vocabulary"])
            weights.assign(self._variables, arrays)
            self.position = Position(**notes["position"])
        best = checkpoints.load(run.best).notes["training"] if run.best.exists() else {}
        self._best_bleu = best.get("dev_bleu", -1.0)
        self._plan = self._plan_epoch()

    def train(self) -> None:
        """Go on until the budget is used."""
        at, recipe = self.position, self._settings.training
        if self._progress() >= 1 and at.evaluated == at.step:
            log.info("training finished at step %d", at.step)
            return
        if at.step:
            log.info("resuming from step %d", at.step)
        validate = Validator(self._model, self._data.dev)
        self._step.__call__.get_concrete_function()  # tracing is not training time
        started = (saved := time.monotonic()) - at.seconds
        skipped_in_a_row = 0
        with ProgressBar(self._progress()) as bar:
            while (before := self._progress()) < 1:
                began = time.monotonic()
                skipped_in_a_row = 0 if self._advance(bar) else skipped_in_a_row + 1
                if skipped_in_a_row >= _MAX_SKIPPED_IN_A_ROW:
                    raise UserError(f"training diverged at step {at.step}: lower learning_rate")
                now = time.monotonic()
                at.seconds = now - started
                bar.move_to(done := self._progress(), at.step)
                due = done < 1 and int(done * recipe.evaluations) > int(before * recipe.evaluations)
                # Saving now, if one more step would end too late.
                if due or done >= 1 or 2 * now - began - saved >= CHECKPOINT_SECONDS:
                    self._save()
                    saved = now
                if due:
                    self._evaluate(validate, bar)
            self._evaluate(validate, bar)
            self._save()

    def _epochs(self, ahead: float = 0.0) -> float:
        return self.position.epoch + (self.position.batch + ahead) / len(self._plan)

    def _progress(self, ahead: float = 0.0) -> float:
        at, epochs = self.position, self._epochs(ahead)
        return schedules.progress(
            self._settings.training, steps=at.step + ahead, seconds=at.seconds, epochs=epochs
        )

    def _plan_epoch(self) -> list[np.ndarray]:
        recipe = self._settings.training
        return self._data.dataset.plan(recipe.batch_tokens, recipe.seed, self.position.epoch)

    def _advance(self, bar: ProgressBar) -> bool:
        """Train on the next batch. Return whether the update was finite, and so applied."""
        at, done = self.position, self._progress(ahead=0.5)
        source, target = self._data.dataset.batch(self._plan[at.batch])
        now = schedules.scheduled(self._settings, done, self._epochs())
        loss, applied = self._step(source, target, at.step, now)
        at.step, at.batch = at.step + 1, at.batch + 1
        if at.batch == len(self._plan):
            at.epoch, at.batch = at.epoch + 1, 0
            self._plan = self._plan_epoch()
        if applied:
            bar.record(float(loss), int(np.count_nonzero(target)))
        else:
            at.skipped += 1
            log.warning("skipped step %d: its gradient is not finite", at.step)
        return bool(applied)

    def _evaluate(self, validate: Validator, bar: ProgressBar) -> None:
        at, bleu = self.position, validate()
        at.evaluated = at.step
        result = {"step": at.step, "minutes": round(at.seconds / 60, 2), "dev_bleu": round(bleu, 2)}
        improved = result["dev_bleu"] >= self._best_bleu
        if improved:
            self._best_bleu = result["dev_bleu"]
            notes = dataclasses.replace(self._model, training=result).metadata()
            checkpoints.save(self._run.best, self._weights, notes)
        with self._run.log.open("a") as file:
            print(json.dumps(result | {"epoch": at.epoch, "loss": round(bar.loss, 4)}), file=file)
        log.info("step %d: dev BLEU %.2f%s", at.step, bleu, " (best so far)" * improved)

    def _save(self) -> None:
        position, vocabulary = dataclasses.asdict(self.position), self._data.codec.fingerprint()
        notes = {"position": position, "vocabulary": vocabulary}
        checkpoints.save(self._run.checkpoint, self._variables, notes)
