"""What every architecture shares: its embeddings, its softmax layer, and how stacks are made."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import tensorflow as tf
import tf_keras as keras

from gnmt_tf.config import ModelSettings
from gnmt_tf.layers.cell import Cell
from gnmt_tf.layers.dropout import Dropout
from gnmt_tf.layers.embedding import Embedding
from gnmt_tf.layers.gru_cell import GRUCell
from gnmt_tf.layers.lstm_cell import ClippedLSTMCell, LSTMCell
from gnmt_tf.layers.ranges import normalize
from gnmt_tf.layers.recurrent import Bidirectional, Recurrent
from gnmt_tf.layers.residual import Residual
from gnmt_tf.layers.rows import Rows
from gnmt_tf.layers.saveable import Saveable
from gnmt_tf.layers.softmax import Outputs, OwnOutputs, ShortlistIds, SoftmaxLayer
from gnmt_tf.ops.shapes import gathered, shape_of
from gnmt_tf.vocab.vocabulary import EOS, PAD


class Encoded(NamedTuple):
    """What the decoder needs of a source at every step."""

    memory: Any
    """The architecture's own nest of [batch, ...] tensors."""
    blank: tf.Tensor | None = None
    """[batch, 1, source]: zeros, which stand for the attention of a network that has none."""
    common: Outputs | None = None
    """With a shortlist: the softmax layer, cut down to the ids that are listed for every source."""
    own: OwnOutputs | None = None

    def take(self, sources: tf.Tensor) -> "Encoded":
        """The part that belongs to the sources with these numbers."""
        memory, blank, own = (
            x if x is None else gathered(x, sources) for x in (self.memory, self.blank, self.own)
        )
        return Encoded(memory, blank, self.common, own)


keras.saving.register_keras_serializable("gnmt_tf")(ModelSettings)


class Network(Saveable, keras.Model):
    """An encoder-decoder. An architecture fills in the methods that are not implemented here.

    Ids are int32 [batch, time], padded at the end with `PAD`. Sources end with `EOS`. They have
    their own vocabulary if there is a `source_size`. Given `devices`, each stack's layers take them
    in turn, and training shards the softmax.
    """

    attends: ClassVar[bool] = False

    def __init__(
        self,
        settings: ModelSettings,
        vocabulary_size: int,
        devices: Sequence[str] = (),
        source_size: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.settings, self.vocabulary_size = settings, vocabulary_size
        self.source_size = source_size or vocabulary_size
        self.devices = tuple(devices) or ("",)

        def table(size: int = vocabulary_size) -> Embedding:
            return Embedding(size, settings.embedding_width, init_range=settings.init_range)

        self.source_embedding = table(self.source_size)
        tied = self.source_embedding if settings.tie_embeddings else None
        self.target_embedding = tied or table()
        self.softmax = SoftmaxLayer(tied or table(), clip=settings.logit_clip)
        self.dropout = Dropout(settings.dropout)
        self._make_layers()
        Network.call(self, (tf.constant([[EOS]]),) * 2)  # creates the weights
        self.built = True

    def get_build_config(self) -> dict[str, bool]:
        return {"built": True}

    def build_from_config(self, config: dict[str, bool]) -> None:
        """Also creates the weights of any layers that a subclass adds."""
        self((tf.constant([[EOS]]),) * 2)

    def _make_layers(self) -> None:
        raise NotImplementedError

    def _encode(self, source: tf.Tensor, training: bool) -> tuple[Any, Any]:
        """The memory, and the decoder's first state."""
        raise NotImplementedError

    def _decode_step(
        self, x: tf.Tensor, state: Any, memory: Any, rows: Rows
    ) -> tuple[Any, Any, Any]:
        """From the last pieces' embeddings to the softmax's input, the state and any attention."""
        raise NotImplementedError

    def _decode_sequence(self, x: tf.Tensor, state: Any, memory: Any, training: bool) -> tf.Tensor:
        """The softmax's input for all steps at once, from embeddings [batch, time, width]."""
        raise NotImplementedError

    def summarise(self, source: tf.Tensor) -> tf.Tensor:
        """One vector for each source, [batch, units]."""
        raise NotImplementedError

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], training: bool = False) -> tf.Tensor:
        """Logits [batch, time, vocabulary] for (source, the target behind a `BOS`)."""
        return self.softmax(self.teacher_force(*inputs, training=training))

    def encode(self, source: tf.Tensor, listed: ShortlistIds | None = None) -> tuple[Encoded, Any]:
        """Read the source (eq. 1), and give the decoder's first state.

        With `listed` ids, `step` returns the logits of those alone.
        """
        memory, state = self._encode(source, False)
        blank = None if self.attends else tf.zeros_like(tf.expand_dims(source, 1), tf.float32)
        if not listed:
            return Encoded(memory, blank), state
        common, own = self.softmax.outputs(listed.common), self.softmax.own_outputs(listed)
        return Encoded(memory, blank, common, own), state

    def step(
        self, ids: tf.Tensor, state: Any, encoded: Encoded, rows: Rows
    ) -> tuple[tf.Tensor, Any, tf.Tensor]:
        """Extend hypotheses by `ids` [rows]; states are [rows, units].

        Returns logits [rows, vocabulary], the new state, and attention [batch, n, source].
        """
        x = self._embed(self.target_embedding, ids, False)
        features, state, attention = self._decode_step(x, state, encoded.memory, rows)
        logits = self.softmax(features, among=encoded.common)
        if encoded.own:
            logits = tf.concat([logits, self.softmax.own_logits(features, encoded.own, rows)], 1)
        if not self.attends:
            attention = tf.tile(encoded.blank, [1, shape_of(rows.numbers)[1], 1])
        return logits, state, attention

    def teacher_force(
        self, source: tf.Tensor, previous: tf.Tensor, training: bool = False, copies: int = 1
    ) -> tf.Tensor:
        """What `softmax` takes, [batch, time, width], for all steps at once, layer by layer.

        `previous` has `copies` rows for each source.
        """
        memory, state = self._encode(source, training)
        if copies > 1:
            memory, state = gathered((memory, state), tf.range(shape_of(previous)[0]) // copies)
        x = self._embed(self.target_embedding, previous, training)
        return self._decode_sequence(x, state, memory, training)

    def _cell(self, units: int) -> Cell:
        settings = self.settings
        if settings.cell == "gru":
            return GRUCell(units, init_range=settings.init_range)
        kind = LSTMCell if settings.cell == "lstm" else ClippedLSTMCell
        return kind(units, clip=settings.clip, init_range=settings.init_range)

    def _stack(self, depth: int, bottom: Bidirectional | None = None) -> list[Residual]:
        settings, layers = self.settings, [bottom] if bottom else []
        layers += [Recurrent(self._cell(settings.units)) for _ in range(depth - len(layers))]
        lowest = 1 if settings.embedding_width == settings.units else 2
        return [
            Residual(
                layer,
                skip=level >= max(settings.residual_from, lowest),
                clip=settings.clip,
                normalized=settings.normalize,
                dropout=settings.dropout,
                device=self.devices[(level - 1) % len(self.devices)],
            )
            for level, layer in enumerate(layers, start=1)
        ]

    def _embed(self, embedding: Embedding, ids: tf.Tensor, training: bool) -> tf.Tensor:
        return self.dropout(embedding(ids) * self.settings.embedding_scale, training=training)

    def _normalized(self, x: tf.Tensor) -> tf.Tensor:
        return normalize(x) if self.settings.normalize else x


def lengths_of(source: tf.Tensor) -> tf.Tensor:
    """The length of each row of padded ids [batch, time], end mark included."""
    return tf.reduce_sum(tf.cast(tf.not_equal(source, PAD), tf.int32), axis=1)
