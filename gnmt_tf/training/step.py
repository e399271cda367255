"""One optimiser step, as a graph."""

import tensorflow as tf
import tf_keras as keras

from gnmt_tf import native
from gnmt_tf.config import TrainingSettings
from gnmt_tf.layers.dropout import seeded
from gnmt_tf.layers.ranges import Clip
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.models.weights import named_weights
from gnmt_tf.training.muon import Muon
from gnmt_tf.training.objectives import cross_entropy
from gnmt_tf.training.schedules import Scheduled

_IDS = tf.TensorSpec([None, None], tf.int32)
_FLOAT = tf.TensorSpec([], tf.float32)
_NOW = Scheduled(_FLOAT, _FLOAT, _FLOAT)
_OPTIMIZERS = {"adam": keras.optimizers.Adam, "muon": Muon}


class TrainStep:
    """A model with its optimiser. All randomness in a step follows from the step's number."""

    def __init__(self, model: GNMT, settings: TrainingSettings, shards: int | None = None) -> None:
        self.model, self.settings = model, settings
        sharded = model.settings.narrow and not tf.config.list_logical_devices("GPU")
        self._shards = shards or (native.batch_shards() if sharded else 1)
        self.optimizer = _OPTIMIZERS[settings.optimizer](
            beta_2=0.98, epsilon=1e-9, weight_decay=settings.weight_decay or None, jit_compile=False
        )
        self.optimizer.exclude_from_weight_decay(var_names=["bias"])
        self.optimizer.build(model.trainable_weights)

    @property
    def optimizer_state(self) -> dict[str, tf.Variable]:
        """The optimiser's variables, named after the weights that they belong to."""
        names = {id(weight): name for name, weight in named_weights(self.model).items()}
        iterations, *moments = self.optimizer.variables
        state = {"iterations": iterations}
        for index, weight in enumerate(self.model.trainable_weights):
            state[f"{names[id(weight)]}/m"] = moments[2 * index]
            state[f"{names[id(weight)]}/v"] = moments[2 * index + 1]
        return state

    @tf.function(input_signature=[_IDS, _IDS, tf.TensorSpec([], tf.int64), _NOW])
    def __call__(
        self, source: tf.Tensor, target: tf.Tensor, number: tf.Tensor, now: Scheduled
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the loss for each piece, and whether it was finite and so was applied."""
        for layer in self.model.submodules:
            if isinstance(layer, Clip):
                layer.delta.assign(now.delta)
        self.optimizer.learning_rate.assign(now.learning_rate)

        weights, shards = self.model.trainable_weights, self._shards
        share = 1 / tf.math.count_nonzero(target, dtype=tf.float32)
        seeds = tf.random.split(tf.stack([number, self.settings.seed]), shards)
        parts = [
            self._gradients(source[i::shards], target[i::shards], seeds[i], share, now.dropout)
            for i in range(shards)
        ]
        loss, *gradients = map(tf.add_n, zip(*parts, strict=True))
        gradients, norm = tf.clip_by_global_norm(gradients, self.settings.gradient_norm)
        finite = tf.math.is_finite(norm)
        if finite:
            self.optimizer.apply_gradients(zip(gradients, weights, strict=True))
        return loss, finite

    @tf.function(input_signature=[_IDS, _IDS, tf.TensorSpec([2], tf.int64), _FLOAT, _FLOAT])
    def _gradients(
        self,
        source: tf.Tensor,
        target: tf.Tensor,
        seed: tf.Tensor,
        share: tf.Tensor,
        dropout: tf.Tensor,
    ) -> list[tf.Tensor]:
        """A shard's summed loss times `share`, then its gradient for each weight."""
        with tf.GradientTape() as tape, seeded(self.model, seed, dropout):
            loss = cross_entropy(self.model, source, target, self.settings, seed) * share
        return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, self.model.trainable_weights))]
