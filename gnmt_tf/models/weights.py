"""A model's weights by name. The names are part of the checkpoint and model folder formats."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf
import tf_keras as keras

from gnmt_tf.errors import UserError

_RANGE = "/range"


def named_weights(model: keras.Model) -> dict[str, tf.Variable]:
    """Each weight under its attribute path, such as `encoder/1/layer/cell/recur/kernel`."""
    # Keras gives a tied weight its first path only.
    return {path.replace(".", "/"): weight for path, weight in model.get_weight_paths().items()}


def input_ranges(model: keras.Model) -> dict[str, tf.Variable]:
    """The weights that bound the products' inputs in 8 bits."""
    return {name: w for name, w in named_weights(model).items() if name.endswith(_RANGE)}


def values_of(variables: Mapping[str, tf.Variable]) -> dict[str, np.ndarray]:
    """The variables' values by name, as `assign` takes them."""
    return {name: variable.numpy() for name, variable in variables.items()}


def with_new_pieces(
    values: Mapping[str, np.ndarray], variables: Mapping[str, tf.Variable], pieces: Sequence[str]
) -> dict[str, np.ndarray]:
    """`values` with rows for the last of `pieces`, wherever `variables` have more.

    A new letter starts as the letter under its accent, or else as the mean of all pieces.
    """
    grown = dict(values)
    for name, value in values.items():
        if value.ndim and len(value) < variables[name].shape[0] == len(pieces):
            ids = {piece: index for index, piece in enumerate(pieces[: len(value)])}
            plain = (unicodedata.normalize("NFKD", piece)[0] for piece in pieces[len(value) :])
            rows = [value[ids[x]] if x in ids else value.mean(axis=0) for x in plain]
            grown[name] = np.concatenate([value, rows])
    return grown


def assign(variables: Mapping[str, tf.Variable], values: Mapping[str, np.ndarray]) -> None:
    """Set every variable from `values`, or refuse. Weights from float training have no ranges."""
    for name, variable in variables.items():
        value = values.get(name, np.zeros((), np.float32) if name.endswith(_RANGE) else None)
        if value is None:
            raise UserError(f"the stored weights lack {name}")
        if value.shape != variable.shape:
            raise UserError(f"the stored {name} has shape {value.shape}, not {variable.shape}")
        variable.assign(value)
