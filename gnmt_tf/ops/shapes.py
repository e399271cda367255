"""Tensor shapes that stay static wherever they can, which keeps converted graphs small."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def shape_of(tensor: tf.Tensor) -> list[Any]:
    """Each dimension as an int if it is known, or else as a scalar tensor."""
    return [
        tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)
    ]


def reshaped(tensor: tf.Tensor, shape: list[Any]) -> tf.Tensor:
    """`tf.reshape`, by a constant if only one dimension is unknown, which XNNPACK can run."""
    unknown = [tf.is_tensor(size) for size in shape]
    if sum(unknown) == 1:
        shape = [-1 if free else size for size, free in zip(shape, unknown, strict=True)]
    return tf.reshape(tensor, shape)


def gathered[T](nest: T, indices: tf.Tensor) -> T:
    """The same rows of every tensor in a nest."""
    rows: T = tf.nest.map_structure(lambda x: tf.gather(x, indices), nest)
    return rows


def loop[T](
    going: Callable[[T], tf.Tensor], body: Callable[[T], T], start: T, *, ragged: bool = False
) -> T:
    """`tf.while_loop` over one nest of tensors. If `ragged`, their first dimensions may change."""

    def invariant(x: tf.Tensor) -> tf.TensorShape:
        return tf.TensorShape([None, *x.shape[1:]]) if ragged and x.shape.rank else x.shape

    shapes = tf.nest.map_structure(invariant, start)

    def step(value: T) -> list[T]:
        return [tf.nest.map_structure(tf.ensure_shape, body(value), shapes)]

    end: T = tf.while_loop(going, step, [start], [shapes])[0]
    return end
