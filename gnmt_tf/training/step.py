"""One optimiser step, as a graph."""

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.config import TrainingSettings
from gnmt_tf.layers.dropout import Dropout
from gnmt_tf.layers.ranges import Clip
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.models.weights import named_weights
from gnmt_tf.training.muon import Muon
from gnmt_tf.training.objectives import cross_entropy

_IDS = tf.TensorSpec([None, None], tf.int32)
_FLOAT = tf.TensorSpec([], tf.float32)
_OPTIMIZERS = {"adam": keras.optimizers.Adam, "muon": Muon}


class TrainStep:
    """A model with its optimiser. All randomness in a step follows from the step's number."""

    def __init__(self, model: GNMT, settings: TrainingSettings) -> None:
        self.model, self.settings = model, settings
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

    @tf.function(input_signature=[_IDS, _IDS, tf.TensorSpec([], tf.int64), _FLOAT, _FLOAT])
    def __call__(
        self,
        source: tf.Tensor,
        target: tf.Tensor,
        number: tf.Tensor,
        learning_rate: tf.Tensor,
        delta: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the loss for each piece, and whether it was finite and so was applied."""
        for index, layer in enumerate(self.model.submodules):
            if isinstance(layer, Clip):
                layer.delta.assign(delta)
            elif isinstance(layer, Dropout):
                # Philox: a 128-bit counter, then the key.
                layer.generator.state.assign([index << 40, number, self.settings.seed])
        self.optimizer.learning_rate.assign(learning_rate)

        weights = self.model.trainable_weights
        pieces = tf.math.count_nonzero(target, dtype=tf.float32)
        with tf.GradientTape() as tape:
            seed = tf.stack([number, self.settings.seed])
            loss = cross_entropy(self.model, source, target, self.settings, seed) / pieces
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, weights)]
        gradients, norm = tf.clip_by_global_norm(gradients, self.settings.gradient_norm)
        finite = tf.math.is_finite(norm)
        if finite:
            self.optimizer.apply_gradients(zip(gradients, weights, strict=True))
        return loss, finite
