"""The RNN encoder-decoder (Cho et al. 2014, section 2.2 and the appendix)."""

from typing import Any

import tensorflow as tf

from gnmt_tf.layers.gru_cell import GRUCell, GRUState
from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.maxout import Maxout
from gnmt_tf.layers.residual import final_states, step_through
from gnmt_tf.layers.rows import Rows
from gnmt_tf.models.network import Network, lengths_of
from gnmt_tf.ops.shapes import shape_of


class RNNEncoderDecoder(Network):
    """GRUs. The source's summary c starts the decoder, and enters it and its output each step."""

    def _cell(self, units: int) -> GRUCell:
        return GRUCell(units, init_range=self.settings.init_range)

    def _make_layers(self) -> None:
        settings, init_range = self.settings, self.settings.init_range
        self.encoder = self._stack(settings.encoder_layers)
        self.decoder = self._stack(settings.decoder_layers)
        self.condense = Linear(settings.units, init_range=init_range)
        self.start = Linear(settings.decoder_layers * settings.units, init_range=init_range)
        self.maxout = Maxout(settings.readout_units or settings.units, init_range=init_range)
        # With the softmax's table, this is the paper's low-rank output matrix.
        self.narrow = Linear(settings.embedding_width, use_bias=False, init_range=init_range)

    def _encode(self, source: tf.Tensor, training: bool) -> tuple[tf.Tensor, Any]:
        x = self._embed(self.source_embedding, source, training)
        last = final_states(self.encoder, x, lengths_of(source), training)[-1].m
        c = tf.tanh(self.condense(self._normalized(last)))
        return c, tuple(map(GRUState, tf.split(tf.tanh(self.start(c)), len(self.decoder), axis=1)))

    def _decode_step(
        self, x: tf.Tensor, state: Any, memory: Any, rows: Rows
    ) -> tuple[Any, Any, None]:
        c = rows.pack(_repeated(memory, shape_of(rows.numbers)[1]))
        h, state = step_through(self.decoder, x, state, c)
        return self._features(h, x, c, False), state, None

    def _decode_sequence(self, x: tf.Tensor, state: Any, memory: Any, training: bool) -> tf.Tensor:
        h, c = x, _repeated(memory, shape_of(x)[1])
        for layer, first in zip(self.decoder, state, strict=True):
            h = layer(h, c, state=first, training=training)
        return self._features(h, x, c, training)

    def summarise(self, source: tf.Tensor) -> tf.Tensor:
        """The summary vector c of each source, [batch, units]."""
        return self._encode(source, False)[0]

    def _features(self, h: tf.Tensor, y: tf.Tensor, c: tf.Tensor, training: bool) -> tf.Tensor:
        s = self.maxout(tf.concat([self._normalized(h), self._normalized(y), c], axis=-1))
        return self._normalized(self.narrow(self.dropout(s, training=training)))


def _repeated(c: tf.Tensor, times: Any) -> tf.Tensor:
    return tf.tile(tf.expand_dims(c, 1), [1, times, 1])
