"""One optimiser step, as a graph, under whichever strategy's scope it was made in."""

import dataclasses
import functools
from typing import Any

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.config import TrainingSettings
from gnmt_tf.layers.ranges import Clip
from gnmt_tf.models.network import Network
from gnmt_tf.models.weights import named_weights
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.training.arithmetic import update_ranges
from gnmt_tf.training.gradients import Gradients, GradientSums, Shard
from gnmt_tf.training.muon import Muon
from gnmt_tf.training.schedules import Phase, Scheduled
from gnmt_tf.vocab.vocabulary import EOS

_IDS = tf.TensorSpec([None, None], tf.int32)
_FLOAT = tf.TensorSpec([], tf.float32)
_SIGNATURE = [_IDS, _IDS, tf.TensorSpec([], tf.int32), Scheduled(*[_FLOAT] * 4)]
_ADAPTIVE: dict[str, Any] = {
    "adam": functools.partial(keras.optimizers.Adam, beta_2=0.98, epsilon=1e-9),
    "muon": functools.partial(Muon, beta_2=0.98, epsilon=1e-9),
    "adadelta": functools.partial(keras.optimizers.Adadelta, rho=0.95, epsilon=1e-6),
}


class TrainStep:
    """A model with its optimisers. All randomness in a step follows from the step's number.

    Replicas share out the rows of a batch, and each splits its own into `shards`. `original` is
    the network that a `replay` step imitates.
    """

    def __init__(
        self,
        model: Network,
        settings: TrainingSettings,
        shards: int = 1,
        original: Network | None = None,
    ) -> None:
        if settings.precision == "auto":
            settings = dataclasses.replace(settings, precision="float32")
        if settings.xla:
            settings = dataclasses.replace(settings, softmax_samples=0)
        self.model, self.settings, self._shards = model, settings, shards
        self._strategy = tf.distribute.get_strategy()
        self._whole_step_compiles = settings.xla and not tf.distribute.has_strategy()
        common: dict[str, Any] = {
            "weight_decay": settings.weight_decay or None,
            "jit_compile": False,
        }
        self._sgd = keras.optimizers.SGD(**common)
        adaptive = _ADAPTIVE.get(settings.optimizer)
        self.optimizer = adaptive(**common) if adaptive else self._sgd
        both = adaptive and settings.sgd_after
        for optimizer in (self.optimizer, self._sgd) if both else (self.optimizer,):
            optimizer.exclude_from_weight_decay(var_names=["bias"])
            optimizer.build(model.trainable_weights)
        self._original = original
        self.graph = functools.cache(self._graph)
        """The step of a phase, as a `tf.function` of what `arguments` returns."""

    @property
    def optimizer_state(self) -> dict[str, tf.Variable]:
        """The optimiser's variables, named after the weights that they belong to. SGD has none."""
        names = {id(weight): name for name, weight in named_weights(self.model).items()}
        iterations, *moments = self.optimizer.variables
        state = {"iterations": iterations}
        if self.optimizer is self._sgd:
            return state
        for index, weight in enumerate(self.model.trainable_weights):
            state[f"{names[id(weight)]}/m"] = moments[2 * index]
            state[f"{names[id(weight)]}/v"] = moments[2 * index + 1]
        return state

    @staticmethod
    def arguments(source: Any, target: Any, number: int, now: Scheduled) -> tuple[Any, ...]:
        """A step's arguments as tensors, so that no value causes a new trace."""
        values = Scheduled(*(tf.constant(value, tf.float32) for value in now))
        return *(tf.convert_to_tensor(x, tf.int32) for x in (source, target, number)), values

    def _graph(self, phase: Phase) -> Any:
        optimizer = self._sgd if phase.sgd else self.optimizer
        gradients = Gradients(
            self.model, self.settings, self._shards, phase.quantized, self._original
        )
        parts = gradients.parts * self._strategy.num_replicas_in_sync

        def on_replica(batch: Shard, now: Scheduled) -> tuple[tf.Tensor, tf.Tensor]:
            replica = tf.distribute.get_replica_context()
            rows = batch.share(replica.replica_id_in_sync_group, replica.num_replicas_in_sync)
            sums = GradientSums(*replica.all_reduce("SUM", gradients(rows, now)))
            pieces, sentences = (
                tf.reduce_sum(tf.cast(ids > 0, tf.float32))
                for ids in (batch.target, batch.target[:, 0])
            )
            count = sentences if self.settings.samples else pieces
            input_maxima = [peak / parts for peak in sums.input_maxima]
            finite = self._apply(
                optimizer, sums.gradients, sentences if phase.sgd else count, input_maxima
            )
            return sums.loss / count, finite

        def step(source: tf.Tensor, target: tf.Tensor, number: tf.Tensor, now: Scheduled) -> Any:
            for layer in self.model.submodules:
                if isinstance(layer, Clip):
                    layer.delta.assign(now.delta)
            optimizer.learning_rate.assign(now.learning_rate)
            blanks = [[0, -shape_of(source)[0] % parts], [0, 0]]
            source, target = tf.pad(source, blanks, constant_values=EOS), tf.pad(target, blanks)
            batch = Shard(source, target, tf.stack([number, self.settings.seed % 2**31]))
            results = self._strategy.run(on_replica, (batch, now))
            return self._strategy.experimental_local_results(results)[0]

        signature = None if self.settings.xla else _SIGNATURE
        return tf.function(step, signature, autograph=False, jit_compile=self._whole_step_compiles)

    def _apply(
        self, optimizer: Any, sums: list[tf.Tensor], count: tf.Tensor, input_maxima: list[tf.Tensor]
    ) -> tf.Tensor:
        """Clip and apply the mean gradient, if it is finite. Every replica has the same one."""
        norm = tf.linalg.global_norm(sums) / count
        scale = tf.minimum(self.settings.gradient_norm / norm, 1.0) / count
        finite = tf.math.is_finite(norm)

        def update(gradients: list[tf.Tensor], input_maxima: list[tf.Tensor]) -> None:
            pairs = zip(gradients, self.model.trainable_weights, strict=True)
            optimizer.apply_gradients(pairs, skip_gradients_aggregation=True)
            if input_maxima:
                update_ranges(self.model, input_maxima)

        # Replicas cannot meet inside a branch, so the branch is taken above them.
        def if_finite(strategy: tf.distribute.Strategy, finite: Any, *arguments: Any) -> None:
            each = functools.partial(strategy.extended.call_for_each_replica, update, arguments)
            tf.cond(strategy.experimental_local_results(finite)[0], each, lambda: None)

        arguments = finite, [gradient * scale for gradient in sums], input_maxima
        tf.distribute.get_replica_context().merge_call(if_finite, arguments)
        return finite
