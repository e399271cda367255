"""Google's neural machine translation network (Wu et al. 2016, section 3)."""

import functools
from typing import Any, NamedTuple

import tensorflow as tf

from gnmt_tf.layers.attention import AdditiveAttention, DotAttention, Memory
from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.ranges import normalize
from gnmt_tf.layers.readout import Readout
from gnmt_tf.layers.recurrent import Bidirectional
from gnmt_tf.layers.residual import step_through
from gnmt_tf.layers.rows import Rows
from gnmt_tf.models.network import Network, lengths_of
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.vocab.vocabulary import PAD


class DecoderState(NamedTuple):
    """Everything that a hypothesis carries from step to step."""

    layers: tuple[Any, ...]
    query: tuple[tf.Tensor, ...]
    """The bottom layer's last output if attention asks with it, or else nothing."""


class GNMT(Network):
    """Two residual stacks, with attention from the decoder's bottom to the encoder's top."""

    attends = True

    def _make_layers(self) -> None:
        settings, units, init_range = self.settings, self.settings.units, self.settings.init_range
        both = Bidirectional(*(self._cell(settings.bidirectional_units) for _ in range(2)))
        self.encoder = self._stack(settings.encoder_layers, both)
        self.decoder = self._stack(settings.decoder_layers)
        self.attention = (
            DotAttention(units, heads=settings.attention_heads, init_range=init_range)
            if settings.attention == "dot"
            else AdditiveAttention(units, init_range=init_range)
        )
        if settings.attend_twice:
            self.second_query = Linear(units, init_range=init_range, ranged=False)
        if settings.bridge:
            self.bridge = Linear(sum(self.decoder[0].layer.cell.state_size), init_range=init_range)
        if settings.readout_units:
            self.readout = Readout(
                units, settings.readout_units, dropout=settings.dropout, init_range=init_range
            )

    def _encode(self, source: tf.Tensor, training: bool) -> tuple[Memory, DecoderState]:
        x, mask = self._encoder_output(source, training), tf.not_equal(source, PAD)
        states = [layer.layer.cell.zero_state(shape_of(source)[0]) for layer in self.decoder]
        query = (states[0].m,) if self.settings.attention_query == "previous" else ()
        if self.settings.bridge:
            first = tf.tanh(self.bridge(_mean(x, mask)))
            states[0] = states[0]._make(tf.split(first, len(states[0]), axis=-1))
        return self.attention.memory(x, mask), DecoderState(tuple(states), query)

    def _decode_step(
        self, x: tf.Tensor, state: DecoderState, memory: Memory, rows: Rows
    ) -> tuple[tf.Tensor, DecoderState, tf.Tensor]:
        x, bottom = self.decoder[0].step(x, state.layers[0])
        query, carried = (state.query[0], (x,)) if state.query else (x, ())
        contexts, weights = self.attention.attend(rows.spread(self._query(query)), memory)
        context = rows.pack(contexts)
        x, above = step_through(self.decoder[1:], x, state.layers[1:], context)
        x = self._normalized(x)
        if self.settings.attend_twice:
            contexts, weights = self.attention.attend(rows.spread(self.second_query(x)), memory)
            context = rows.pack(contexts)
        return self._features(x, context, False), DecoderState((bottom, *above), carried), weights

    def _decode_sequence(
        self, x: tf.Tensor, state: DecoderState, memory: Memory, training: bool
    ) -> Any:
        x = self.decoder[0](x, state=state.layers[0], training=training)
        query = tf.concat([state.query[0][:, None], x[:, :-1]], axis=1) if state.query else x
        context, _ = self.attention.attend(self._query(query), memory)
        for layer in self.decoder[1:]:
            x = layer(x, context, training=training)
        x = self._normalized(x)
        if self.settings.attend_twice:
            context, _ = self.attention.attend(self.second_query(x), memory)
        return self._features(x, context, training)

    def summarise(self, source: tf.Tensor) -> tf.Tensor:
        """The direction of the mean of the encoder's top layer."""
        return _mean(self._encoder_output(source, False), tf.not_equal(source, PAD))

    def _encoder_output(self, source: tf.Tensor, training: bool) -> tf.Tensor:
        x, lengths = self._embed(self.source_embedding, source, training), lengths_of(source)
        turned = functools.partial(tf.reverse_sequence, seq_lengths=lengths, seq_axis=1)
        x = self.encoder[0](x, lengths=lengths, training=training)
        for level, layer in enumerate(self.encoder[1:], start=2):
            if self.settings.alternate and level % 2 == 0:
                x = turned(layer(turned(x), training=training))
            else:
                x = layer(x, training=training)
        return self._normalized(x)

    def _query(self, x: tf.Tensor) -> tf.Tensor:
        return self.attention.query(self._normalized(x))

    def _features(self, x: tf.Tensor, context: tf.Tensor, training: bool) -> tf.Tensor:
        if not self.settings.readout_units:
            return x
        return self._normalized(self.readout(x, context, training=training))


def _mean(x: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    # A product, not a sum, for the reason that `Memory.weights` gives.
    return normalize(tf.squeeze(tf.matmul(tf.expand_dims(tf.cast(mask, x.dtype), 1), x), 1))
