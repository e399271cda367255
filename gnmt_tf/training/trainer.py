"""The training loop."""

import collections
import dataclasses
import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from gnmt_tf.config import Settings
from gnmt_tf.data.dataset import to_bucket
from gnmt_tf.data.preparation import PreparedData
from gnmt_tf.errors import UserError
from gnmt_tf.formats import checkpoints
from gnmt_tf.layers.residual import placed
from gnmt_tf.models import weights
from gnmt_tf.models.architectures import build
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.system.process import Interruption
from gnmt_tf.training import schedules
from gnmt_tf.training.best_checkpoint import BestCheckpoint
from gnmt_tf.training.distributed.devices import Devices
from gnmt_tf.training.progress import ProgressBar
from gnmt_tf.training.run import Run
from gnmt_tf.training.step import TrainStep

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 45.0
MAX_SAVING_SHARE = 0.1
"""Checkpoints come less often where they would take more than this share of the time."""
_MAX_SKIPPED_IN_A_ROW = 20
_LOG_STEPS = 20


@dataclasses.dataclass
class TrainingState:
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
    quantized: bool = False
    """Whether the last step was."""
    peak: float = -1.0
    """The highest dev BLEU."""
    stale: int = 0
    """The evaluations since that one."""


class Trainer:
    """Trains a prepared run to the end of its budget: from its checkpoint, or else from `base`."""

    def __init__(
        self,
        run: Run,
        settings: Settings,
        languages: tuple[str, str] | None,
        devices: Devices | None = None,
        base: TrainedModel | None = None,
    ) -> None:
        self._devices = devices = devices or Devices()
        self._run, self._settings, self._data = run, devices.adapt(settings), PreparedData(run.data)
        self._recipe, assets = self._settings.training, self._data.assets
        shards = devices.shards(self._settings)
        with devices.strategy.scope():
            network = build(settings.model, *assets.sizes, devices.layers, seed=self._recipe.seed)
            self.step = TrainStep(network, self._recipe, shards)
        self._weights = weights.named_weights(network)
        optimizer = {f"optimizer/{k}": v for k, v in self.step.optimizer_state.items()}
        self._variables = self._weights | optimizer
        self.position, self._based = TrainingState(), base is not None
        self._restore(base)
        self._plan = self._plan_epoch()
        self._pending = collections.deque[tuple[Callable[[], Any], int, int]]()
        self._skipped_in_a_row = 0
        with placed(devices.scorer):
            copy = build(settings.model, *assets.sizes)
            model = TrainedModel(copy, assets, settings, languages, base.glossary if base else {})
            self._best = BestCheckpoint(run, model, self._data.dev)

    def _restore(self, base: TrainedModel | None) -> None:
        if self._run.checkpoint.exists():
            arrays, notes = checkpoints.load(self._run.checkpoint)
            self._data.assets.require(notes["vocabulary"])
            weights.assign(self._variables, arrays)
            self.position = TrainingState(**notes["position"])
        elif base:
            # The run's own copy, since an upgrade may have replaced the included model.
            if self._run.best.exists() and not (kept := self._run.best_model()).training["step"]:
                base = kept
            weights.assign(self._weights, weights.values_of(weights.named_weights(base.network)))
            self.position.quantized = base.quantized
        self._share_position()
        for variable in self._variables.values():
            variable.assign(self._devices.from_chief(variable.numpy()))

    def _share_position(self) -> None:
        own = dataclasses.asdict(self.position)
        shared = self._devices.from_chief(np.array(list(own.values()), float))
        for (name, old), value in zip(own.items(), shared, strict=True):
            setattr(self.position, name, type(old)(value))

    def train(self) -> None:
        """Go on until the budget or the patience is used up."""
        at = self.position
        if self._finished() and at.evaluated == at.step:
            log.info("training finished at step %d", at.step)
            return
        if at.step:
            log.info("resuming from step %d", at.step)
        elif self._based:
            self._evaluate()
        if not self._recipe.xla:
            self.step.graph(self._phase()).get_concrete_function()  # tracing is not training time
        with ProgressBar(self._progress()) as bar, Interruption() as interruption:
            self._loop(bar, interruption)
            self._evaluate(bar, last=True)
            self._save()
        if at.skipped:
            log.warning("%d of %d steps were skipped", at.skipped, at.step)

    def _loop(self, bar: ProgressBar, interruption: Interruption) -> None:
        at, evaluations = self.position, self._recipe.evaluations
        started, save_at = time.monotonic() - at.seconds, time.monotonic() + CHECKPOINT_SECONDS
        while not self._finished():
            before, began = self._progress(), time.monotonic()
            self._train_step(bar)
            now = time.monotonic()
            # Synchronous workers go by the chief's clock, and stop together.
            own = [(now - started) * self._devices.chief, interruption.signal]
            at.seconds, stopping = self._devices.total(own).tolist()
            done = self._progress()
            due = done < 1 and int(done * evaluations) > int(before * evaluations)
            # Saving now, if one more step would end too late.
            if due or stopping or done >= 1 or 2 * now - began >= save_at:
                self._collect(bar, leaving=0)
                # Before the save, so that a kill between the two repeats it and does not skip it.
                if due:
                    self._evaluate(bar)
                now = time.monotonic()
                self._save()
                save_at = now + max(CHECKPOINT_SECONDS, (time.monotonic() - now) / MAX_SAVING_SHARE)
            bar.move_to(done, at.step)
            if stopping:
                log.info("saved at step %d: the same command resumes", at.step)
                raise UserError("training was interrupted")

    def _finished(self) -> bool:
        return self._progress() >= 1 or 0 < self._recipe.patience <= self.position.stale

    def _epochs(self, ahead: float = 0.0) -> float:
        return self.position.epoch + (self.position.batch + ahead) / len(self._plan)

    def _progress(self, ahead: float = 0.0) -> float:
        at, epochs = self.position, self._epochs(ahead)
        return schedules.progress(
            self._recipe, steps=at.step + ahead, seconds=at.seconds, epochs=epochs
        )

    def _phase(self) -> schedules.Phase:
        return schedules.phase(self._recipe, self._progress(ahead=0.5), self.position.step)

    def _plan_epoch(self) -> list[np.ndarray]:
        recipe, epoch = self._recipe, self.position.epoch
        return self._data.dataset(epoch).plan(recipe.batch_tokens, recipe.seed, epoch)

    def _train_step(self, bar: ProgressBar) -> None:
        """Train on the next batch."""
        at, phase = self.position, self._phase()
        batch = self._data.dataset(at.epoch).batch(self._plan[at.batch])
        if self._recipe.xla:
            batch = to_bucket(*batch, self._recipe.batch_tokens, self._settings.text.max_pieces)
        now = schedules.scheduled(self._settings, self._progress(0.5), self._epochs(), at.step)
        arguments = self.step.arguments(*batch, at.step, now)
        result = self._devices.submit(self.step.graph(phase), arguments)
        at.step, at.batch, at.quantized = at.step + 1, at.batch + 1, phase.quantized
        self._pending.append((result, at.step, int(np.count_nonzero(batch[1]))))
        if at.batch == len(self._plan):
            at.epoch, at.batch = at.epoch + 1, 0
            self._plan = self._plan_epoch()
        self._collect(bar, leaving=self._devices.steps_in_flight)
        if at.step % _LOG_STEPS == 0:
            rates = {"learning_rate": now.learning_rate, "delta": now.delta}
            self._best.training_log.numbers(at.step, loss=bar.loss, skipped=at.skipped, **rates)

    def _collect(self, bar: ProgressBar, leaving: int) -> None:
        """Wait for the oldest steps that are under way."""
        while len(self._pending) > leaving:
            result, step, pieces = self._pending.popleft()
            if (outcome := result()) is None:
                continue
            loss, applied = outcome
            self._skipped_in_a_row = 0 if applied else self._skipped_in_a_row + 1
            if applied:
                bar.record(float(loss), pieces)
            else:
                self.position.skipped += 1
                log.warning("skipped step %d: its gradient is not finite", step)
            if self._skipped_in_a_row >= _MAX_SKIPPED_IN_A_ROW:
                raise UserError(f"training diverged at step {step}: lower learning_rate")

    def _evaluate(self, bar: ProgressBar | None = None, last: bool = False) -> None:
        if self._devices.chief:
            with placed(self._devices.scorer):
                self._select(round(bar.loss, 4) if bar else None, last)
        self._share_position()

    def _select(self, loss: float | None, last: bool) -> None:
        at, values = self.position, weights.values_of(self._weights)
        facts = {"step": at.step, "minutes": round(at.seconds / 60, 2), "quantized": at.quantized}
        if not last or at.evaluated < at.step:
            bleu = self._best.evaluate(values, facts, epoch=at.epoch, loss=loss)
            at.peak, at.stale = (bleu, 0) if bleu > at.peak else (at.peak, at.stale + 1)
            at.evaluated = at.step
            self._best.snapshot(at.step)
        if last:
            self._best.evaluate_average(values, facts)

    def _save(self) -> None:
        if self._devices.chief:
            position, vocabulary = (
                dataclasses.asdict(self.position),
                self._data.assets.fingerprint(),
            )
            notes = {"position": position, "vocabulary": vocabulary}
            checkpoints.save(self._run.checkpoint, self._variables, notes)
