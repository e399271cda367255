"""The SavedModel's signatures: strings in and out, with the batch as dimension 0."""

from typing import Any

import tensorflow as tf

from gnmt_tf.formats import signatures
from gnmt_tf.graph.pairs import PairScorer
from gnmt_tf.graph.strings import StringGraph, flat_bytes
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.search.beam import BeamSearch, Hypotheses, Options
from gnmt_tf.search.custom import CustomSearch, Request, request_specs
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

Tensors = dict[str, tf.Tensor]


def _strings(name: str) -> tf.TensorSpec:
    return tf.TensorSpec([None], tf.string, name)


class _SequentialSearch(BeamSearch):
    """The search as one op, whose many small ops run in order with no scheduling between them.

    It stays on one device, and its loops stay out of oneDNN, which compiles a kernel for each new
    shape. It must hold no `tf.cond`: this executor would then wait for a thread, and a busy server
    has none.
    """

    def __call__(self, source: tf.Tensor, options: Options | None = None) -> Hypotheses:
        whole = tf.function(
            super().__call__, autograph=False, experimental_attributes={"_noinline": True}
        )
        with tf.device("CPU"), tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            found: Hypotheses = whole(source, options)
        return found


class ServingModule(tf.Module):
    """The signatures. Export gives it the weights."""

    def __init__(self, model: TrainedModel, graph: TranslationGraph) -> None:
        super().__init__()
        self._translate, self._score = StringGraph(graph), PairScorer(model, WordpieceTokenizer)
        kind = _SequentialSearch if model.settings.model.narrow else BeamSearch
        self._search = kind.of(model.network, model.settings.search, model.assets)

    @tf.function(input_signature=[_strings("text")], autograph=False)
    def translate(self, text: tf.Tensor) -> Tensors:
        """`serving_default`: the best translation, with the model's own search settings."""
        return self._translate(text, self._search)

    @tf.function(input_signature=[_strings("text"), *request_specs()], autograph=False)
    def search(self, text: tf.Tensor, *request: tf.Tensor) -> Tensors:
        """Each row's translations and alignment, with its own options."""
        return self._translate(text, CustomSearch(self._search, Request(*request)))

    @tf.function(input_signature=[_strings("source"), _strings("target")], autograph=False)
    def score(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """Forced decoding: the log-probability and score of each given translation."""
        rows = tf.reshape(tf.stack([source, target], axis=1), [-1])
        return self._score(*flat_bytes(rows))

    def _view(self, view: signatures.SearchView) -> Any:
        specs = [spec for spec in request_specs() if spec.name in view.options]

        def call(text: tf.Tensor, *options: tf.Tensor) -> Tensors:
            request = {name: tf.fill(tf.shape(text), value) for name, value in view.fixed.items()}
            request |= zip((spec.name for spec in specs), options, strict=True)
            outputs = self.search(text, *Request(**request))
            return {name: outputs[name] for name in view.outputs}

        return tf.function(call, [_strings("text"), *specs], autograph=False)

    def functions(self) -> dict[str, Any]:
        """The signatures by name."""
        views = {name: self._view(view) for name, view in signatures.SEARCH_VIEWS.items()}
        return views | {signatures.DEFAULT: self.translate, "score": self.score}
