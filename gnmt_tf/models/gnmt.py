"""Google's neural machine translation network (Wu et al. 2016, section 3)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.config import ModelSettings
from gnmt_tf.layers.attention import AdditiveAttention, DotAttention, Memory
from gnmt_tf.layers.dropout import Dropout
from gnmt_tf.layers.embedding import Embedding
from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.lstm_cell import ClippedLSTMCell, LSTMState
from gnmt_tf.layers.ranges import normalize
from gnmt_tf.layers.readout import Readout
from gnmt_tf.layers.recurrent import Bidirectional, Recurrent
from gnmt_tf.layers.residual import Residual
from gnmt_tf.layers.rows import Rows
from gnmt_tf.layers.softmax import Listed, Outputs, OwnOutputs, SoftmaxLayer
from gnmt_tf.shapes import gathered, shape_of
from gnmt_tf.text.vocabulary import EOS, PAD


class Encoded(NamedTuple):
    """What the decoder needs of a source at every step."""

    memory: Memory
    common: Outputs | None = None
    """With a shortlist: the softmax layer, cut down to the ids that are listed for every source."""
    own: OwnOutputs | None = None

    def take(self, sources: tf.Tensor) -> "Encoded":
        """The part that belongs to the sources with these numbers."""
        own = self.own and gathered(self.own, sources)
        return Encoded(gathered(self.memory, sources), self.common, own)


class DecoderState(NamedTuple):
    """Everything that a hypothesis carries from step to step."""

    layers: tuple[LSTMState, ...]
    query: tuple[tf.Tensor, ...]
    """The bottom layer's last output if attention asks with it, or else nothing."""


class GNMT(keras.Model):
    """Two residual LSTM stacks, with attention from the decoder's bottom to the encoder's top.

    Ids are int32 [batch, time], padded at the end with `PAD`. Sources end with `EOS`.
    Given `devices`, each stack's layers take them in turn, and training shards the softmax.
    """

    def __init__(
        self,
        settings: ModelSettings,
        vocabulary_size: int,
        devices: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.settings, self.vocabulary_size = settings, vocabulary_size
        self.devices = tuple(devices) or ("",)
        units, init_range = settings.units, settings.init_range

        def table() -> Embedding:
            return Embedding(vocabulary_size, units, init_range=init_range)

        self.source_embedding = table()
        tied = self.source_embedding if settings.tie_embeddings else None
        self.target_embedding = tied or table()
        self.softmax = SoftmaxLayer(tied or table(), clip=settings.logit_clip)
        self.dropout = Dropout(settings.dropout)
        half = settings.bidirectional_units
        self.encoder = self._stack(
            Bidirectional(self._cell(half), self._cell(half)), settings.encoder_layers
        )
        self.decoder = self._stack(Recurrent(self._cell(units)), settings.decoder_layers)
        self.attention = (
            DotAttention(units, heads=settings.attention_heads, init_range=init_range)
            if settings.attention == "dot"
            else AdditiveAttention(units, init_range=init_range)
        )
        if settings.bridge:
            self.bridge = Linear(2 * units, init_range=init_range)
        if settings.readout_units:
            self.readout = Readout(
                units, settings.readout_units, dropout=settings.dropout, init_range=init_range
            )
        self((tf.constant([[EOS]]), tf.constant([[EOS]])))  # creates the weights

    def _cell(self, units: int) -> ClippedLSTMCell:
        return ClippedLSTMCell(units, clip=self.settings.clip, init_range=self.settings.init_range)

    def _stack(self, bottom: Recurrent | Bidirectional, depth: int) -> list[Residual]:
        above = [Recurrent(self._cell(self.settings.units)) for _ in range(depth - 1)]
        return [
            Residual(
                layer,
                skip=level >= self.settings.residual_from,
                clip=self.settings.clip,
                normalized=self.settings.normalize,
                dropout=self.settings.dropout,
                device=self.devices[(level - 1) % len(self.devices)],
            )
            for level, layer in enumerate([bottom, *above], start=1)
        ]

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], training: bool = False) -> tf.Tensor:
        """Logits [batch, time, vocabulary] for (source, the target behind a `BOS`)."""
        return self.softmax(self.teacher_force(*inputs, training=training))

    def encode(
        self, source: tf.Tensor, listed: Listed | None = None, training: bool = False
    ) -> tuple[Encoded, DecoderState]:
        """Read the source (eq. 1), and give the decoder's first state.

        With `listed` ids, `step` returns the logits of those alone.
        """
        mask = tf.not_equal(source, PAD)
        lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
        x = self._embed(self.source_embedding, source, training)
        x = self.encoder[0](x, lengths=lengths, training=training)
        for layer in self.encoder[1:]:
            x = layer(x, training=training)
        x = self._normalized(x)

        batch = shape_of(source)[0]
        states = [layer.layer.cell.zero_state(batch) for layer in self.decoder]
        query = (states[0].m,) if self.settings.attention_query == "previous" else ()
        if self.settings.bridge:
            # A product, not a sum, for the reason that `Memory.weights` gives.
            summary = tf.matmul(tf.expand_dims(tf.cast(mask, x.dtype), 1), x)
            summary = normalize(tf.squeeze(summary, 1))
            states[0] = LSTMState(*tf.split(tf.tanh(self.bridge(summary)), 2, axis=-1))
        encoded = Encoded(self.attention.remember(x, mask))
        if listed:
            common, own = self.softmax.outputs(listed.common), self.softmax.own_outputs(listed.own)
            encoded = encoded._replace(common=common, own=own)
        return encoded, DecoderState(tuple(states), query)

    def step(
        self, ids: tf.Tensor, state: DecoderState, encoded: Encoded, rows: Rows
    ) -> tuple[tf.Tensor, DecoderState, tf.Tensor]:
        """Extend hypotheses by `ids` [rows]; states are [rows, units].

        Returns logits [rows, vocabulary], the new state, and attention [batch, n, source].
        """
        x, bottom = self.decoder[0].step(
            self._embed(self.target_embedding, ids, False), state.layers[0]
        )
        query, carried = (state.query[0], (x,)) if state.query else (x, ())
        contexts, weights = self.attention(rows.spread(self._ask(query)), encoded.memory)
        context, states = rows.pack(contexts), [bottom]
        for layer, layer_state in zip(self.decoder[1:], state.layers[1:], strict=True):
            x, layer_state = layer.step(x, layer_state, context)
            states.append(layer_state)
        features = self._features(x, context, False)
        logits = self.softmax(features, among=encoded.common)
        if encoded.own:
            logits = tf.concat([logits, self.softmax.own_logits(features, encoded.own, rows)], 1)
        return logits, DecoderState(tuple(states), carried), weights

    def teacher_force(
        self, source: tf.Tensor, previous: tf.Tensor, training: bool = False, copies: int = 1
    ) -> tf.Tensor:
        """What `softmax` takes, [batch, time, units], for all steps at once, layer by layer.

        `previous` has `copies` rows for each source.
        """
        encoded, state = self.encode(source, training=training)
        if copies > 1:
            owners = tf.range(shape_of(previous)[0]) // copies
            encoded, state = encoded.take(owners), gathered(state, owners)
        x = self._embed(self.target_embedding, previous, training)
        x = self.decoder[0](x, state=state.layers[0], training=training)
        query = tf.concat([state.query[0][:, None], x[:, :-1]], axis=1) if state.query else x
        context, _ = self.attention(self._ask(query), encoded.memory)
        for layer in self.decoder[1:]:
            x = layer(x, context, training=training)
        return self._features(x, context, training)

    def _embed(self, embedding: Embedding, ids: tf.Tensor, training: bool) -> tf.Tensor:
        vectors = embedding(ids)
        return self.dropout(vectors * self.settings.embedding_scale, training=training)

    def _ask(self, x: tf.Tensor) -> tf.Tensor:
        return self.attention.query(self._normalized(x))

    def _normalized(self, x: tf.Tensor) -> tf.Tensor:
        return normalize(x) if self.settings.normalize else x

    def _features(self, x: tf.Tensor, context: tf.Tensor, training: bool) -> tf.Tensor:
        if self.settings.readout_units:
            x = self.readout(self._normalized(x), context, training=training)
        return self._normalized(x)
