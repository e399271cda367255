"""The .tflite: int8 weights, built-in ops, and byte buffers of fixed size in and out."""

import dataclasses
import functools
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from tensorflow.lite.python.lite import TFLiteSavedModelConverterV2

from gnmt_tf.export import planning
from gnmt_tf.export.compaction import compacted
from gnmt_tf.export.lite_arithmetic import LiteArithmetic
from gnmt_tf.formats.limits import LITE_INPUT_BYTES, LITE_OUTPUT_BYTES, Status
from gnmt_tf.graph.batch import translate_batch
from gnmt_tf.graph.pairs import PairScorer
from gnmt_tf.graph.probability import probability_of
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.models.weights import named_weights
from gnmt_tf.ops.arrays import positions, splice
from gnmt_tf.reports.summary import summary
from gnmt_tf.search.beam import BeamSearch
from gnmt_tf.search.custom import CustomSearch, Request, request_specs
from gnmt_tf.system import native
from gnmt_tf.system.process import in_background
from gnmt_tf.text import sentences
from gnmt_tf.text.characters import OPEN_END, ROW_END
from gnmt_tf.vocab.wordpiece_trie import WordpieceTrie

_BATCH = [tf.TensorSpec([None], tf.uint8, "text"), tf.TensorSpec([None], tf.int32, "lengths")]
_PIECES = 300
"""In a batch. Each step reads all of its sources' vectors, which should stay in the cache."""


class LiteModule(tf.Module):
    """The .tflite's signatures, and the weights that they use."""

    def __init__(self, model: TrainedModel, graph: TranslationGraph) -> None:
        super().__init__()
        self.weights = named_weights(model.network)
        self._search = BeamSearch.of(model.network, model.settings.search, model.assets)
        trie_of = functools.cache(WordpieceTrie)
        self._graph, self._tokenize = graph, trie_of(model.assets.source)
        self._score = PairScorer(model, trie_of)
        self._metadata = json.dumps(summary(model.metadata())).encode()

    @tf.function(
        input_signature=[
            tf.TensorSpec([LITE_INPUT_BYTES], tf.uint8, "text"),
            tf.TensorSpec([1], tf.int32, "length"),
        ],
        autograph=False,
    )
    def translate(self, text: tf.Tensor, length: tf.Tensor) -> dict[str, tf.Tensor]:
        """Translate the first `length` bytes or, if they fill the buffer, their whole sentences."""
        graph, length = self._graph, length[0]
        too_long = (length < 0) | (length > LITE_INPUT_BYTES)
        consumed, space = tf.cond(
            tf.equal(length, LITE_INPUT_BYTES),
            lambda: self._whole_sentences(text),
            lambda: (tf.where(too_long, 0, length), 0),
        )
        row = tf.concat([tf.cast(text[:consumed], tf.int32), [ROW_END]], axis=0)
        search = dataclasses.replace(self._search, fixed_shapes=True)
        result = graph(row, self._tokenize, search, batch_size=1)

        # The place of the `ROW_END` holds a space, which counts only if it is wanted.
        written = tf.concat([result.text[:-1], [ord(" ")]], axis=0)[: LITE_OUTPUT_BYTES + 1]
        whole = tf.size(result.text) - 1 + space
        starts_character = tf.not_equal(written // 64, 2)
        fitting = tf.reduce_max(tf.where(starts_character, positions(written), 0))
        overflows = whole > LITE_OUTPUT_BYTES
        invalid = tf.equal(result.status, Status.INVALID_UTF8)
        size = tf.where(invalid, 0, tf.where(overflows, fitting, whole))
        status = tf.where(overflows & ~invalid, int(Status.CUT_SHORT), result.status)
        blank = np.zeros(LITE_OUTPUT_BYTES, np.uint8)
        output = tf.concat([tf.cast(written[: size[0]], tf.uint8), blank], axis=0)
        return {
            "translation": tf.slice(output, [0], [LITE_OUTPUT_BYTES]),
            "length": tf.reshape(size, [1]),
            "consumed": tf.reshape(consumed, [1]),
            "score": tf.reshape(tf.where(invalid, 0.0, result.scores[0]), [1]),
            "confidence": tf.reshape(tf.where(too_long, 0.0, result.confidence[:1]), [1]),
            "status": tf.reshape(tf.where(too_long, int(Status.TOO_LONG), status), [1]),
        }

    @tf.function(input_signature=_BATCH, autograph=False)
    def translate_batch(self, text: tf.Tensor, lengths: tf.Tensor) -> dict[str, tf.Tensor]:
        """Translate texts that lie one after another. In bulk, this takes half the time."""
        batch = translate_batch(self._graph, text, lengths, self._tokenize, self._search, _PIECES)
        return {
            "translation": tf.cast(splice(batch.pool, batch.translations), tf.uint8),
            "lengths": batch.translations.lengths[:, 0],
            "score": batch.scores[:, 0],
            "status": batch.status,
            "confidence": batch.confidence,
        }

    @tf.function(input_signature=[*_BATCH, *request_specs()], autograph=False)
    def translate_search(
        self, text: tf.Tensor, lengths: tf.Tensor, *request: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """As `translate_batch`, with each row's own options, its alternatives and alignment."""
        search = CustomSearch(self._search, Request(*request))
        batch = translate_batch(self._graph, text, lengths, self._tokenize, search, _PIECES)
        return {
            "translations": tf.cast(splice(batch.pool, batch.translations), tf.uint8),
            "lengths": batch.translations.lengths,
            "scores": batch.scores,
            "count": batch.found,
            "status": batch.status,
            "confidence": batch.confidence,
            "alignment": batch.links,
        }

    @tf.function(input_signature=_BATCH, autograph=False)
    def translation_score(self, text: tf.Tensor, lengths: tf.Tensor) -> dict[str, tf.Tensor]:
        """Score sources and their translations, which lie in turns as for `translate_batch`."""
        return self._score(text, lengths)

    @tf.function(input_signature=[tf.TensorSpec([1], tf.int32, "unused")], autograph=False)
    def translation_metadata(self, unused: tf.Tensor) -> dict[str, tf.Tensor]:
        """What an app may want to know of this file. Java cannot call a signature without input."""
        return {"json": tf.constant(np.frombuffer(self._metadata, np.uint8))}

    def _whole_sentences(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """How much of a full buffer to translate, and 1 if a space must follow its translation."""
        unfinished = tf.concat([tf.cast(text, tf.int32), [OPEN_END]], axis=0)
        consumed, unspaced = sentences.safe_end(self._graph.lexer(unfinished))
        return consumed, tf.cast(unspaced & self._graph.spaced_target, tf.int32)


class _Converter(TFLiteSavedModelConverterV2):
    """What `TFLiteConverter.from_saved_model` makes, once it has loaded the graph for nothing."""

    def convert(self) -> bytes:
        """Without statistics or debug information, for each of which it loads the graph again."""
        return self._convert_from_saved_model(tf.compat.v1.GraphDef())

    def _optimize_tflite_model(self, model: bytes, *_: Any, **__: Any) -> bytes:
        """Skip a slow search, in Python, for equal buffers: the converter has merged them."""
        return model


def convert(model: TrainedModel, graph: TranslationGraph, room: Path) -> bytes:
    """Convert, with one scale for each output unit (eq. 12). Scratch files go in `room`."""
    with tempfile.TemporaryDirectory(dir=room) as scratch:
        names = _save(model, graph, scratch)
        native.release_memory()
        converter = _Converter(scratch, {"serve"}, names, tf.Module())
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.exclude_conversion_metadata = True
        # Otherwise each write to a TensorArray rebuilds the array.
        converter._experimental_enable_dynamic_update_slice = True
        converted = schema.ModelT.InitFromPackedBuf(in_background(converter.convert).result())
    planning.simplify(converted)
    return compacted(converted)


def _save(model: TrainedModel, graph: TranslationGraph, path: str) -> list[str]:
    """Write a SavedModel, since only that can give the converter names. Return those."""
    module = LiteModule(model, graph)
    # The converter sorts them, and callers that address tensors by index need `translate` first.
    names = ["translate", "translate_batch", "translate_search"]
    names += ["translation_metadata", "translation_score"]
    signatures = {name: getattr(module, name) for name in names}
    signatures["translation_probability"] = probability_of(model.network, model.settings.search)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with LiteArithmetic(model.network).applied():
        tf.saved_model.save(module, path, signatures, options)
    return list(signatures)
