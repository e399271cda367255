"""The SavedModel."""

from pathlib import Path

import tensorflow as tf

from gnmt_tf.export.scoring import served_probability_of
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.pipeline.served import ServingModule


def save(module: ServingModule, model: TrainedModel, path: Path) -> None:
    """Write `saved_model.pb` and `variables/` into `path`."""
    scorer = served_probability_of(model.network, model.settings.search)
    # Weights that a server put on a GPU would draw the sequential search after them.
    policy = "save_variable_devices" if model.settings.model.narrow else None
    options = tf.saved_model.SaveOptions(experimental_variable_policy=policy)
    signatures = module.functions() | {"translation_probability": scorer}
    tf.saved_model.save(module, str(path), signatures, options)
