"""Quantised inference (section 6), as a SavedModel from ids to ids that XLA compiles."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from gnmt_tf.formats.limits import MAX_IDS
from gnmt_tf.graph.batch import SEARCH_BATCH
from gnmt_tf.graph.probability import probability_of
from gnmt_tf.layers.arithmetic import INT8, INT16, Arithmetic, matrices, to_int8
from gnmt_tf.layers.ranges import Clip
from gnmt_tf.layers.rows import Rows
from gnmt_tf.layers.softmax import ShortlistIds
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.models.weights import named_weights
from gnmt_tf.search.beam import BeamSearch, Hypotheses
from gnmt_tf.vocab.vocabulary import EOS

_SOURCE = tf.TensorSpec([None, None], tf.int32, "source")
_ROWS = (1, 8, SEARCH_BATCH)
_WIDTHS = (16, 32, 64, 128, MAX_IDS)


class _Int8(NamedTuple):
    values: tf.Tensor
    scales: tf.Tensor

    def floats(self) -> tf.Tensor:
        return tf.cast(self.values, tf.float32) * self.scales


def _whole(x: tf.Tensor, limit: Any, largest: int, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(tf.clip_by_value(tf.round(x * (largest / limit)), -largest, largest), dtype)


def _to_int16(x: tf.Tensor, limit: Any) -> tf.Tensor:
    return _whole(x, limit, INT16, tf.int16)


def _from_int16(x: tf.Tensor, limit: Any) -> tf.Tensor:
    return tf.cast(x, tf.float32) * (limit / INT16)


class FixedPoint(Arithmetic):
    """int8 x int8 products summed in int32, and element-wise results rounded to int16."""

    def __init__(self, model: tf.Module) -> None:
        super().__init__()
        self.stored = {
            id(weight): _Int8(*(tf.Variable(x, trainable=False) for x in to_int8(weight)))
            for weight in matrices(model)
        }

    def matrix(self, weight: tf.Variable, ids: Any = None) -> _Int8:
        whole = self.stored[id(weight)]
        return whole if ids is None else _Int8(*(tf.gather(x, ids) for x in whole))

    def lookup(self, table: tf.Variable, ids: tf.Tensor) -> tf.Tensor:
        return self.matrix(table, ids).floats()

    def product(
        self, x: tf.Tensor, matrix: _Int8, limit: tf.Variable | None, transposed: bool
    ) -> tf.Tensor:
        if limit is None:
            return super().product(x, matrix.floats(), limit, transposed)
        # A model that was trained in float has no ranges: each row then brings its own.
        own = tf.maximum(tf.reduce_max(tf.abs(x), 1, keepdims=True), 1e-6)
        bound = tf.where(limit > 0, limit, own)
        x = _whole(x, bound, INT8, tf.int8)
        sums = tf.matmul(x, matrix.values, transpose_b=transposed, output_type=tf.int32)
        return tf.cast(sums, tf.float32) * (bound / INT8) * tf.reshape(matrix.scales, [1, -1])

    def saturated(self, x: tf.Tensor, limit: Any) -> tf.Tensor:
        return _from_int16(_to_int16(x, limit), limit)


class _Int16States:
    """A decoder whose hypotheses carry their state in int16."""

    def __init__(self, network: Any) -> None:
        self._network, self.attends = network, network.attends
        # A state from the bridge reaches 1 whatever delta is.
        self._limit = max(1.0, *(float(x.delta) for x in network.submodules if isinstance(x, Clip)))

    def encode(self, source: tf.Tensor, listed: ShortlistIds | None = None) -> tuple[Any, Any]:
        memory, state = self._network.encode(source, listed)
        return memory, self._converted(_to_int16, state)

    def step(
        self, ids: tf.Tensor, state: Any, memory: Any, rows: Rows
    ) -> tuple[tf.Tensor, Any, tf.Tensor]:
        state = self._converted(_from_int16, state)
        logits, state, attention = self._network.step(ids, state, memory, rows)
        return logits, self._converted(_to_int16, state), attention

    def _converted(self, convert: Any, state: Any) -> Any:
        return tf.nest.map_structure(lambda x: convert(x, self._limit), state)


class FixedPointModule(tf.Module):
    """The signatures. XLA compiles each of them once for each shape of its input."""

    def __init__(self, model: TrainedModel) -> None:
        super().__init__()
        fixed, decoder = FixedPoint(model.network), _Int16States(model.network)
        self.weights = {
            name: list(fixed.stored.get(id(weight), [weight]))
            for name, weight in named_weights(model.network).items()
        }
        search = BeamSearch.of(decoder, model.settings.search, model.assets)
        self._search, self._fixed = dataclasses.replace(search, fixed_shapes=True), fixed

    @tf.function(input_signature=[_SOURCE], jit_compile=True, autograph=False)
    def translate(self, source: tf.Tensor) -> dict[str, tf.Tensor]:
        """`serving_default`: the ids of each source's best translation, and its score."""
        with self._fixed.applied():
            ids, scores = self._search(source)
        return {"ids": ids[:, 0], "score": scores[:, 0]}

    def save(self, path: Path) -> None:
        """Write a SavedModel that needs TensorFlow alone."""
        scorer = probability_of(self._search.model, self._search.settings, xla=True)
        signatures = {"serving_default": self.translate, "translation_probability": scorer}
        with self._fixed.applied():
            tf.saved_model.save(self, str(path), signatures)


class FixedPointSearch:
    """A `FixedPointModule`, built or loaded, as a search that pads its input to a few shapes."""

    def __init__(self, module: Any) -> None:
        self._module = module

    def __call__(self, source: tf.Tensor) -> Hypotheses:
        rows, width = tf.unstack(tf.shape(source))
        source = tf.pad(source, [[0, 0], [0, _room(width, _WIDTHS)]])
        source = tf.pad(source, [[0, _room(rows, _ROWS)], [0, 0]], constant_values=EOS)
        found = self._module.translate(source)
        return Hypotheses(found["ids"][:rows, None], found["score"][:rows, None])


def _room(size: tf.Tensor, sizes: Sequence[int]) -> tf.Tensor:
    return tf.gather(sizes, tf.searchsorted(sizes, [size])[0]) - size
