"""Sequence to sequence learning (Sutskever, Vinyals and Le 2014, section 2)."""

from typing import Any

import tensorflow as tf

from gnmt_tf.layers.residual import final_states, step_through
from gnmt_tf.layers.rows import Rows
from gnmt_tf.models.network import Network, lengths_of
from gnmt_tf.ops.shapes import shape_of


class Seq2Seq(Network):
    """Two deep stacks and no attention: the encoder's final states start the decoder.

    Stacks of unequal depth are matched at the top.
    """

    def _make_layers(self) -> None:
        self.encoder = self._stack(self.settings.encoder_layers)
        self.decoder = self._stack(self.settings.decoder_layers)

    def _encode(self, source: tf.Tensor, training: bool) -> tuple[Any, Any]:
        lengths = lengths_of(source)
        if self.settings.reverse_source:
            # The end mark stays last.
            source = tf.reverse_sequence(source, tf.maximum(lengths - 1, 0), seq_axis=1)
        x = self._embed(self.source_embedding, source, training)
        zeros = [layer.layer.cell.zero_state(shape_of(source)[0]) for layer in self.decoder]
        states = [*zeros, *final_states(self.encoder, x, lengths, training)]
        return (), tuple(states[-len(zeros) :])

    def _decode_step(
        self, x: tf.Tensor, state: Any, memory: Any, rows: Rows
    ) -> tuple[Any, Any, None]:
        x, state = step_through(self.decoder, x, state)
        return self._normalized(x), state, None

    def _decode_sequence(self, x: tf.Tensor, state: Any, memory: Any, training: bool) -> tf.Tensor:
        for layer, first in zip(self.decoder, state, strict=True):
            x = layer(x, state=first, training=training)
        return self._normalized(x)

    def summarise(self, source: tf.Tensor) -> tf.Tensor:
        """The top layer's final output."""
        return self._encode(source, False)[1][-1].m
