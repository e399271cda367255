"""The SavedModel, and its warm-up requests."""

from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from gnmt_tf.export.half_weights import HalfWeights
from gnmt_tf.formats.messages import message
from gnmt_tf.formats.signatures import DEFAULT, SEARCH_DEFAULTS, SEARCH_VIEWS, Columns
from gnmt_tf.formats.tensors import predict_request
from gnmt_tf.graph.probability import served_probability_of
from gnmt_tf.graph.served import ServingModule
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.models.trained import TrainedModel


def save(model: TrainedModel, graph: TranslationGraph, path: Path) -> None:
    """Write `saved_model.pb` and `variables/` into `path`."""
    # Weights that a server put on a GPU would draw the sequential search after them.
    policy = "save_variable_devices" if model.settings.model.narrow else None
    module, half = ServingModule(model, graph), HalfWeights(model.network, "CPU" if policy else "")
    module.weights, module.widened = half.stored, half.widened
    scorer = served_probability_of(model.network, model.settings.search)
    options = tf.saved_model.SaveOptions(
        experimental_variable_policy=policy, experimental_custom_gradients=False
    )
    signatures = module.functions() | {"translation_probability": scorer}
    with half.applied():
        tf.saved_model.save(module, str(path), signatures, options)


def write_warm_up(path: Path, texts: Sequence[bytes]) -> None:
    """A request for each signature that takes text, which TF Serving runs before it serves."""
    rows, options = list(texts), SEARCH_DEFAULTS | {"n_best": 2, "align": True}
    calls: dict[str, Columns] = {DEFAULT: {"text": rows}, "score": {"source": rows, "target": rows}}
    for name, view in SEARCH_VIEWS.items():
        calls[name] = {"text": rows} | {key: [options[key]] * len(rows) for key in view.options}
    with tf.io.TFRecordWriter(str(path)) as file:
        for call in calls.items():
            log = message("PredictionLog")(predict_log={"request": predict_request(*call)})
            file.write(log.SerializeToString(deterministic=True))
