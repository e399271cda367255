"""All that search knows of a model."""

from typing import Any, Protocol, Self

import tensorflow as tf

from gnmt_tf.layers.rows import Rows
from gnmt_tf.layers.softmax import ShortlistIds


class Memory(Protocol):
    """What a model keeps of a batch of sources."""

    def take(self, sources: tf.Tensor) -> Self:
        """The memory of the sources with these numbers."""


class Decoder(Protocol):
    """A model that extends hypotheses one piece at a time."""

    @property
    def attends(self) -> bool:
        """Whether it has attention. If not, `step` gives zeros, and coverage is not penalised."""

    def encode(self, source: tf.Tensor, listed: ShortlistIds | None = None) -> tuple[Memory, Any]:
        """Ids [batch, source] to a memory and a first state, a nest of [batch, ...] tensors.

        Given `listed` ids, `step` returns their logits alone; `PAD`'s is never chosen.
        """

    def step(
        self, ids: tf.Tensor, state: Any, memory: Any, rows: Rows
    ) -> tuple[tf.Tensor, Any, tf.Tensor]:
        """Ids [rows] and a state of [rows, ...] tensors to logits, state and attention.

        `rows` says whose source each row is. Attention is [batch, n, source].
        """
