"""Several networks that decode as one (Wu et al. 2016, section 8.6)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.layers.rows import Rows
from gnmt_tf.layers.saveable import Saveable
from gnmt_tf.layers.softmax import ShortlistIds
from gnmt_tf.models.network import Encoded, Network

# Keeps the logarithm finite where every member's probability has underflowed.
_LEAST = 1e-30


class Memories(NamedTuple):
    """The encoded source of each member."""

    each: tuple[Encoded, ...]

    def take(self, sources: tf.Tensor) -> "Memories":
        """The part that belongs to the sources with these numbers."""
        return Memories(tuple(one.take(sources) for one in self.each))


class Ensemble(Saveable, keras.Model):
    """The mean of its members' probabilities and attention. They may be of any architectures."""

    def __init__(self, members: Sequence[Network], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.members, self.built = list(members), True
        self.vocabulary_size, self.source_size = members[0].vocabulary_size, members[0].source_size
        self._attending = sum(member.attends for member in members)
        self.attends = self._attending > 0

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], training: bool = False) -> tf.Tensor:
        """Like `Network`'s, with the log of the members' mean probability as logits."""
        return _log_mean([member(inputs, training=training) for member in self.members])

    def get_build_config(self) -> None:
        """Nothing: its members are built."""

    def encode(self, source: tf.Tensor, listed: ShortlistIds | None = None) -> tuple[Memories, Any]:
        """Encode the source with each member, as `Network.encode` does."""
        memories, states = zip(*(one.encode(source, listed) for one in self.members), strict=True)
        return Memories(memories), states

    def step(
        self, ids: tf.Tensor, state: Any, memory: Memories, rows: Rows
    ) -> tuple[tf.Tensor, Any, tf.Tensor]:
        """Like `Network`'s, with the log of the members' mean probability as logits."""
        each = zip(self.members, state, memory.each, strict=True)
        steps = (member.step(ids, own, encoded, rows) for member, own, encoded in each)
        logits, state, attention = zip(*steps, strict=True)
        return _log_mean(logits), state, tf.add_n(attention) / max(self._attending, 1)


def _log_mean(logits: Sequence[tf.Tensor]) -> tf.Tensor:
    return tf.math.log(tf.add_n([tf.nn.softmax(x) for x in logits]) / len(logits) + _LEAST)
