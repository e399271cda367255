"""The SavedModel: strings in and out, with the batch as dimension 0 of every tensor."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from gnmt_tf import signatures
from gnmt_tf.export.scoring import served_probability_of
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.models.weights import named_weights
from gnmt_tf.pipeline.graph import TranslationGraph
from gnmt_tf.pipeline.pairs import PairReader
from gnmt_tf.pipeline.strings import StringGraph
from gnmt_tf.search.beam import BeamSearch, Hypotheses, Options
from gnmt_tf.search.custom import CustomSearch, Request, request_specs
from gnmt_tf.search.scoring import score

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
        whole = tf.function(super().__call__, experimental_attributes={"_noinline": True})
        with tf.device("CPU"), tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            found: Hypotheses = whole(source, options)
        return found


class ServingModule(tf.Module):
    """The signatures, and the float weights under their names."""

    def __init__(self, model: TrainedModel, graph: TranslationGraph) -> None:
        super().__init__()
        self.weights = named_weights(model.network)
        self._translate, self._narrow = StringGraph(graph), model.settings.model.narrow
        self._read_pairs = PairReader(model.codec, self._translate.tokenize)
        kind = _SequentialSearch if self._narrow else BeamSearch
        self._search = kind.of(model.network, model.settings.search, model.codec)

    @tf.function(input_signature=[_strings("text")])
    def translate(self, text: tf.Tensor) -> Tensors:
        """`serving_default`: the best translation, with the model's own search settings."""
        return self._translate(text, self._search)

    @tf.function(input_signature=[_strings("text"), *request_specs()])
    def search(self, text: tf.Tensor, *request: tf.Tensor) -> Tensors:
        """Each row's translations and alignment, with its own options."""
        return self._translate(text, CustomSearch(self._search, Request(*request)))

    @tf.function(input_signature=[_strings("source"), _strings("target")])
    def score(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """What the model makes of given translations."""
        pairs = self._read_pairs(source, target)
        scored = score(self._search.model, self._search.settings, pairs.source, pairs.target)
        figures = {
            "log_probability": scored.log_probs,
            "score": scored.scores,
            "pieces": tf.math.count_nonzero(pairs.target, axis=1, dtype=tf.int32),
        }
        outputs = {
            name: tf.where(pairs.status > 0, tf.zeros_like(x), x) for name, x in figures.items()
        }
        return {name: x[:-1] for name, x in (outputs | {"status": pairs.status}).items()}

    def _view(self, view: signatures.View) -> Any:
        specs = [spec for spec in request_specs() if spec.name in view.options]

        def call(text: tf.Tensor, *options: tf.Tensor) -> Tensors:
            request = {name: tf.fill(tf.shape(text), value) for name, value in view.fixed.items()}
            request |= zip((spec.name for spec in specs), options, strict=True)
            outputs = self.search(text, *Request(**request))
            return {name: outputs[name] for name in view.outputs}

        return tf.function(call, [_strings("text"), *specs], autograph=False)

    def save(self, path: Path) -> None:
        """Write `saved_model.pb` and `variables/` into `path`."""
        functions = {name: self._view(view) for name, view in signatures.SEARCH_VIEWS.items()}
        functions |= {signatures.DEFAULT: self.translate, "score": self.score}
        functions["translation_probability"] = served_probability_of(
            self._search.model, self._search.settings
        )
        # Weights that a server put on a GPU would draw the sequential search after them.
        policy = "save_variable_devices" if self._narrow else None
        options = tf.saved_model.SaveOptions(experimental_variable_policy=policy)
        tf.saved_model.save(self, str(path), functions, options)
