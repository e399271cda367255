"""Engines that are traced from a model's float weights when they are first called."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.signatures import DEFAULT, Columns
from gnmt_tf.graph.fixed_point import FixedPointModule, FixedPointSearch
from gnmt_tf.graph.served import ServingModule
from gnmt_tf.graph.strings import StringGraph
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.runtime.dispatch import dispatch
from gnmt_tf.runtime.saved_model import GRAPH_BYTES
from gnmt_tf.system import native


class TracedEngine:
    """Runs `tf.function`s whose inputs are named, by the names of their signatures."""

    def __init__(self, signatures: dict[str, Any]) -> None:
        self.signatures = signatures

    def run(self, signature: str, inputs: Columns) -> Columns:
        """As the SavedModel's signature of this name."""
        native.start_tensorflow()  # refuses in a forked process
        function = self.signatures[signature]

        def call(rows: Columns) -> Columns:
            tensors = (tf.constant(rows[x.name], x.dtype) for x in function.input_signature)
            return {name: x.numpy().tolist() for name, x in function(*tensors).items()}

        return dispatch(call, inputs, most_bytes=GRAPH_BYTES)


def ensemble_engine(folders: Sequence[ModelFolder]) -> TracedEngine:
    """Several exported models, decoding together in float."""
    model = TrainedModel.ensemble([TrainedModel.load(folder) for folder in folders])
    graph = TranslationGraph.of(model)
    return TracedEngine(ServingModule(model, graph).functions())


def xla_engine(folder: ModelFolder) -> TracedEngine:
    """The best translation in fixed point, compiled by XLA for the default device."""
    model = TrainedModel.load(folder, device="")
    search = FixedPointSearch(FixedPointModule(model))
    graph = StringGraph(TranslationGraph.of(model))
    specs = [tf.TensorSpec([None], tf.string, "text")]
    translate = tf.function(lambda text: graph(text, search), specs, autograph=False)
    return TracedEngine({DEFAULT: translate})
