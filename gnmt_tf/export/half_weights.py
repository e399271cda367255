"""The SavedModel's matrices: float16 on disk, and widened once, when it is loaded."""

from typing import Any

import tensorflow as tf

from gnmt_tf.layers.arithmetic import Arithmetic, matrices
from gnmt_tf.models.weights import named_weights


class _Widened(tf.saved_model.experimental.TrackableResource):
    """A float32 variable that no checkpoint holds. Loaders fill it as they fill a lookup table."""

    def __init__(self, weight: tf.Variable, name: str, device: str) -> None:
        super().__init__(device)
        with tf.device("CPU"):
            self.stored = tf.Variable(tf.cast(weight, tf.float16), trainable=False)
        self._name = name
        self._handle = self.resource_handle  # made now, outside any function

    def _create_resource(self) -> tf.Tensor:
        shape = self.stored.shape
        return tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=shape, shared_name=self._name)

    def _initialize(self) -> Any:
        value = tf.cast(self.stored, tf.float32)
        return tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=value)

    def _destroy_resource(self) -> Any:
        return tf.raw_ops.DestroyResourceOp(resource=self.resource_handle)

    def read(self) -> tf.Tensor:
        value = tf.raw_ops.ReadVariableOp(resource=self._handle, dtype=tf.float32)
        value.set_shape(self.stored.shape)
        return value


class HalfWeights(Arithmetic):
    """Layers read the widened matrices. A module must hold both `stored` and `widened`."""

    def __init__(self, network: tf.Module, device: str) -> None:
        super().__init__()
        weights, halved = named_weights(network), set(map(id, matrices(network)))
        self._widened = {
            id(weight): _Widened(weight, name, device)
            for name, weight in weights.items()
            if id(weight) in halved
        }
        self.widened = list(self._widened.values())
        self.stored = {
            name: self._widened[id(weight)].stored if id(weight) in halved else weight
            for name, weight in weights.items()
        }

    def read(self, weight: tf.Variable) -> Any:
        return self._widened[id(weight)].read() if id(weight) in self._widened else weight


def round_to_half(network: tf.Module) -> None:
    """Give the matrices the values that will be stored, so that every file is made from those."""
    for weight in matrices(network):
        weight.assign(tf.cast(tf.cast(weight, tf.float16), tf.float32))
