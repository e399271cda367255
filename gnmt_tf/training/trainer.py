"""The training loop."""

import collections
import dataclasses
import functools
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gnmt_tf.config import Settings
from gnmt_tf.data.batches import Batch, to_bucket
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
from gnmt_tf.training.log import TrainingLog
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
    maxi_batch: int = 0
    batch: int = 0
    """Within that."""
    seconds: float = 0.0
    """In steps alone: without tracing, dev scoring and saving."""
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
        data: PreparedData,
        settings: Settings,
        languages: tuple[str, str] | None,
        devices: Devices | None = None,
        base: TrainedModel | None = None,
        replay: Sequence[Batch] = (),
    ) -> None:
        self._devices = devices = devices or Devices()
        self._run, self._settings, self._data = run, devices.adapt(settings), data
        self._recipe, assets = self._settings.training, self._data.assets
        shards = devices.shards(self._settings)
        with devices.strategy.scope():
            network = build(settings.model, *assets.sizes, devices.layers, seed=self._recipe.seed)
            original = build(settings.model, *assets.sizes, devices.layers) if replay else None
            self.step = TrainStep(network, self._recipe, shards, original)
        self._weights, self._replay = weights.named_weights(network), replay
        self._original = {} if original is None else weights.named_weights(original)
        optimizer = {f"optimizer/{k}": v for k, v in self.step.optimizer_state.items()}
        self._variables = self._weights | optimizer
        self._variables |= {f"original/{k}": v for k, v in self._original.items()}
        self.position, self._based = TrainingState(), base is not None
        self._restore(base)
        data.batches.start(self.position.maxi_batch)
        self._traced: set[Any] = set()
        self._pending = collections.deque[tuple[Callable[[], Any], int, int]]()
        self._skipped_in_a_row, self._log = 0, TrainingLog(run)
        with placed(devices.scorer):
            copy = build(settings.model, *assets.sizes)
            model = TrainedModel(copy, assets, settings, languages, base.glossary if base else {})
            self._scored = model

    @functools.cached_property
    def _best(self) -> BestCheckpoint:
        with placed(self._devices.scorer):
            return BestCheckpoint(self._run, self._scored, self._data.dev, self._log)

    def _restore(self, base: TrainedModel | None) -> None:
        if last := self._run.last_checkpoint():
            arrays, notes = last
            self._data.assets.require(notes["vocabulary"])
            weights.assign(self._variables, arrays)
            position = notes["position"]
            if position.pop("epoch", None) is not None:  # formats before 5 had no maxi-batches
                size = len(self._data.batches[0])
                position["maxi_batch"], position["batch"] = divmod(position["step"], size)
            self.position = TrainingState(**position)
        elif base:
            # The run's own copy, since an upgrade may have replaced the included model.
            if self._run.best.exists() and not (kept := self._run.best_model()).training["step"]:
                base = kept
            values = weights.values_of(weights.named_weights(base.network))
            pieces = self._data.assets.vocabulary.texts
            values = weights.with_new_pieces(values, self._weights, pieces)
            for variables in (self._weights, self._original):
                weights.assign(variables, values)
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
        with ProgressBar(self._progress()) as bar, Interruption() as interruption:
            self._loop(bar, interruption)
            self._evaluate(bar, last=True)
            self._save()
        if at.skipped:
            log.warning("%d of %d steps were skipped", at.skipped, at.step)

    def _loop(self, bar: ProgressBar, interruption: Interruption) -> None:
        at, evaluations = self.position, self._recipe.evaluations
        save_at = time.monotonic() + CHECKPOINT_SECONDS
        while not self._finished():
            before, began = self._progress(), time.monotonic()
            traced = self._train_step(bar)
            now = time.monotonic()
            # Synchronous workers go by the chief's clock, and stop together.
            own = [(at.seconds + (now - began) * traced) * self._devices.chief, interruption.signal]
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
        at, data = self.position, self._data
        within = (at.batch + ahead) / len(data.batches[at.maxi_batch])
        return (at.maxi_batch + min(within, 1)) / data.mixture.maxi_batches

    def _progress(self, ahead: float = 0.0) -> float:
        at, epochs = self.position, self._epochs(ahead)
        return schedules.progress(
            self._recipe, steps=at.step + ahead, seconds=at.seconds, epochs=epochs
        )

    def _phase(self) -> schedules.Phase:
        return schedules.phase(self._recipe, self._progress(ahead=0.5), self.position.step)

    def _train_step(self, bar: ProgressBar) -> bool:
        """Train on the next batch. Return whether its graph had been traced and compiled before."""
        at, phase = self.position, self._phase()
        batches = self._data.batches[at.maxi_batch]
        batch = batches[at.batch % len(batches)]  # other weights on resuming may make fewer
        now = schedules.scheduled(self._settings, self._progress(0.5), self._epochs(), at.step)
        if replays := bool(self._replay and at.step % 2):
            batch = self._replay[at.step // 2 % len(self._replay)]
            now = now._replace(dropout=0.0, replay=self._recipe.replay)
        if self._recipe.xla:
            batch = to_bucket(batch, self._recipe.batch_tokens, self._settings.text.max_pieces)
        rows = None if self._settings.model.tiny else len(batch.source)  # fused kernels are for one
        graph = (phase, rows, *(side.shape for side in batch if self._recipe.xla))
        traced = graph in self._traced
        self._traced.add(graph)
        arguments = self.step.arguments(*batch, at.step, now)
        result = self._devices.submit(self.step.graph(phase), arguments)
        at.step, at.batch, at.quantized = at.step + 1, at.batch + (not replays), phase.quantized
        pieces = 0 if replays else int(np.count_nonzero(batch.target))
        self._pending.append((result, at.step, pieces))
        if at.batch >= len(batches):
            at.maxi_batch, at.batch = at.maxi_batch + 1, 0
        self._collect(bar, leaving=self._devices.steps_in_flight * traced)
        self._data.batches.start(at.maxi_batch + 1)  # no sooner, or it would slow tracing down
        if at.step % _LOG_STEPS == 0:
            rates = {"learning_rate": now.learning_rate, "delta": now.delta}
            self._log.numbers(at.step, loss=bar.loss, skipped=at.skipped, **rates)
        return traced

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
                raise UserError(
                    f"training diverged at step {step}: resume with a lower learning_rate"
                )

    def _evaluate(self, bar: ProgressBar | None = None, last: bool = False) -> None:
        if self._devices.chief:
            with placed(self._devices.scorer):
                self._select(round(bar.loss, 4) if bar else None, last)
        self._share_position()

    def _select(self, loss: float | None, last: bool) -> None:
        at, values = self.position, weights.values_of(self._weights)
        facts = {"step": at.step, "minutes": round(at.seconds / 60, 2), "quantized": at.quantized}
        if not last or at.evaluated < at.step:
            bleu = self._best.evaluate(values, facts, epoch=int(self._epochs()), loss=loss)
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
            checkpoints.save(self._run.checkpoint, self._variables, notes, self._run.previous)
