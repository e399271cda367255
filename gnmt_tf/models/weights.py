"""A model's weights by name. The names are part of the checkpoint and model folder formats."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf
import tf_keras as keras

from gnmt_tf.errors import UserError


def named_weights(model: keras.Model) -> dict[str, tf.Variable]:
    """Each weight under its attribute path, such as `encoder/1/layer/cell/recur/kernel`."""
    # Keras gives a tied weight its first path only.
    return {path.replace(".", "/"): weight for path, weight in model.get_weight_paths().items()}


def assign(variables: Mapping[str, tf.Variable], values: Mapping[str, np.ndarray]) -> None:
    """Set every variable from `values`, or refuse."""
    for name, variable in variables.items():
        if name not in values:
            raise UserError(f"the stored weights lack {name}")
        value = values[name]
        if value.shape != variable.shape:
            raise UserError(f"the stored {name} has shape {value.shape}, not {variable.shape}")
        variable.assign(value)
