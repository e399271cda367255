"""Writes, checks and publishes a version of a model."""

import logging
from pathlib import Path

from gnmt_tf.export import saved_model
from gnmt_tf.export.check import check, probes
from gnmt_tf.export.half_weights import round_to_half
from gnmt_tf.export.tflite import convert
from gnmt_tf.folder import ModelFolder, versions
from gnmt_tf.formats import atomic
from gnmt_tf.graph.fixed_point import FixedPointModule
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.system import native, process

log = logging.getLogger(__name__)


def publish(model: TrainedModel, parent: Path, *, fixed_point: bool = False) -> ModelFolder:
    """Add the next numbered version to `parent`. A server that polls it never sees a part."""
    number = max((int(path.name) for path in versions(parent)), default=0) + 1
    path = parent / str(number)
    log.info("exporting to %s", path)
    with atomic.publish(path) as staged, process.silenced():
        folder, graph = ModelFolder(staged), TranslationGraph.of(model)
        round_to_half(model.network)
        folder.extras.mkdir(parents=True)
        folder.tflite_file.write_bytes(convert(model, graph, staged))
        native.release_memory()
        saved_model.save(model, graph, staged)
        if fixed_point:
            FixedPointModule(model).save(folder.fixed_point)
        model.assets.write(folder.extras)
        texts = probes(model.assets)
        saved_model.write_warm_up(folder.warm_up_file, texts)
        folder.write_metadata(model.metadata())
        native.release_memory()
        check(folder, model, graph, texts)
    return ModelFolder(path)
