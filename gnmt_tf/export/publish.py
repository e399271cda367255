"""Writes, checks and publishes a version of a model."""

import logging
from pathlib import Path

from gnmt_tf import atomic, process
from gnmt_tf.export import saved_model
from gnmt_tf.export.check import check, probes
from gnmt_tf.export.fixed_point import FixedPointModule
from gnmt_tf.export.tflite import convert
from gnmt_tf.export.warm_up import write_warm_up
from gnmt_tf.folder import ModelFolder, versions
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.pipeline.graph import TranslationGraph
from gnmt_tf.pipeline.served import ServingModule

log = logging.getLogger(__name__)


def publish(model: TrainedModel, parent: Path) -> ModelFolder:
    """Add the next numbered version to `parent`. A server that polls it never sees a part."""
    number = max((int(path.name) for path in versions(parent)), default=0) + 1
    path = parent / str(number)
    log.info("exporting to %s", path)
    with atomic.publish(path) as staged, process.silenced():
        folder, graph = ModelFolder(staged), TranslationGraph(model.codec, model.glossary)
        module = ServingModule(model, graph)
        saved_model.save(module, model, staged)
        folder.extras.mkdir()
        folder.tflite_file.write_bytes(convert(model, graph, staged))
        FixedPointModule(model).save(folder.fixed_point)
        model.codec.write(folder.extras)
        texts = probes(model.codec)
        write_warm_up(folder.warm_up_file, texts)
        folder.write_metadata(model.metadata())
        check(folder, module, texts)
    return ModelFolder(path)
