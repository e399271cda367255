"""The loss and gradients of a replica's rows, in parts that run side by side or in turn."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from gnmt_tf.config import TrainingSettings
from gnmt_tf.layers.dropout import seeded
from gnmt_tf.models.network import Network
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.training.arithmetic import FakeQuantized, TrainingArithmetic
from gnmt_tf.training.objectives import Imitation, piece_losses
from gnmt_tf.training.recurrence import recurrence_for
from gnmt_tf.training.reinforcement import mixed_loss
from gnmt_tf.training.schedules import Scheduled


class GradientSums(NamedTuple):
    """What adds up over parts of a batch."""

    loss: tf.Tensor
    """Summed, not averaged, which also keeps float16 gradients from underflowing."""
    gradients: list[tf.Tensor]
    input_maxima: list[tf.Tensor]
    """Each product's largest input, if it was quantised."""


class Shard(NamedTuple):
    """Rows of a batch, and their seed."""

    source: tf.Tensor
    target: tf.Tensor
    seed: tf.Tensor

    def share(self, index: Any, count: int) -> "Shard":
        """Every `count`th row, from `index`. `count` must divide the number of rows."""

        def rows(ids: tf.Tensor) -> tf.Tensor:
            size, width = shape_of(ids)
            return tf.gather(tf.reshape(ids, [size // count, count, width]), index, axis=1)

        return Shard(rows(self.source), rows(self.target), tf.random.fold_in(self.seed, index))


@dataclasses.dataclass(frozen=True)
class Gradients:
    """The forward and backward pass: from a `Shard` and its step's values to `GradientSums`."""

    model: Network
    settings: TrainingSettings
    shards: int
    quantized: bool
    original: Network | None = None

    @property
    def parts(self) -> int:
        """This must divide the number of rows."""
        return self.shards * self.settings.accumulate

    def __call__(self, rows: Shard, now: Scheduled) -> GradientSums:
        one = tf.function(self._one, jit_compile=self.settings.xla, autograph=False)

        def turn(index: Any) -> GradientSums:
            part = rows.share(index, self.settings.accumulate)
            return _added(*(one(part.share(i, self.shards), now) for i in range(self.shards)))

        first: GradientSums = turn(0)
        if self.settings.accumulate == 1:
            return first
        _, total = tf.while_loop(
            lambda index, _: index < self.settings.accumulate,
            lambda index, total: (index + 1, _added(total, turn(index))),
            (1, first),
            parallel_iterations=1,
        )
        return GradientSums(*total)

    def _one(self, part: Shard, now: Scheduled) -> GradientSums:
        model, precision = self.model, tf.as_dtype(self.settings.precision)
        objective: Callable[..., tf.Tensor] = mixed_loss if self.settings.samples else piece_losses
        if self.original is not None:
            imitation = Imitation(
                self.original, TrainingArithmetic(self.original, precision), now.replay
            )
            objective = functools.partial(piece_losses, imitation=imitation)
        kind = FakeQuantized if self.quantized else TrainingArithmetic
        recurrence = recurrence_for(model.settings, xla=self.settings.xla, quantized=self.quantized)
        with tf.GradientTape() as tape, seeded(model, part.seed, now.dropout):
            arithmetic = kind(model, precision, recurrence)
            with arithmetic.applied():
                loss = tf.reduce_sum(objective(model, *part[:2], self.settings, part.seed))
        weights = model.trainable_weights
        gradients = zip(tape.gradient(loss, weights), weights, strict=True)
        dense = [tf.ensure_shape(tf.convert_to_tensor(g), w.shape) for g, w in gradients]
        return GradientSums(loss, dense, list(arithmetic.input_maxima.values()))


def _added(*sums: GradientSums) -> GradientSums:
    total: GradientSums = tf.nest.map_structure(lambda *terms: tf.add_n(terms), *sums)
    return total
