"""Tensor shapes that stay static wherever they can, which keeps converted graphs small."""

from typing import Any

import tensorflow as tf


def shape_of(tensor: tf.Tensor) -> list[Any]:
    """Each dimension as an int if it is known, or else as a scalar tensor."""
    return [
        tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)
    ]
