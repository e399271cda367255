"""Small networks with random weights, and ways to feed and measure them."""

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from gnmt_tf.config import Settings
from gnmt_tf.data.preparation import PreparedData
from gnmt_tf.models.architectures import build
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.training.schedules import Phase
from gnmt_tf.training.step import TrainStep
from gnmt_tf.training.trainer import Trainer


def randomize(layer, scale=0.5, seed=0):
    """Weights large enough to reach the clips, biases included."""
    random = np.random.default_rng(seed)
    for weight in layer.trainable_weights:
        weight.assign(random.normal(0, scale, weight.shape).astype(np.float32))
    return layer


def network(preset, vocabulary_size, **changes):
    narrow = {"units": 8, "bidirectional_units": 4}
    settings = Settings.from_preset(preset).override(narrow | changes)
    return randomize(build(settings.model, vocabulary_size))


def weights_in(preset):
    """Call it in a process of its own: a graph outside `tf.function` changes Keras for good."""
    settings = Settings.from_preset(preset)
    sizes = settings.text.vocabulary_size, settings.text.source_vocabulary_size
    with tf.Graph().as_default():  # where a variable has no memory until a session runs
        model = build(settings.model, *sizes)
    return sum(weight.shape.num_elements() for weight in model.trainable_weights)


def int8_bytes_for_each_weight(folder):
    model = schema.Model.GetRootAs(folder.tflite_file.read_bytes())
    graphs = map(model.Subgraphs, range(model.SubgraphsLength()))
    tensors = [graph.Tensors(i) for graph in graphs for i in range(graph.TensorsLength())]
    int8 = {tensor.Buffer() for tensor in tensors if tensor.Type() == schema.TensorType.INT8}
    stored = sum(model.Buffers(index).DataLength() for index in int8)
    return stored / TrainedModel.load(folder).network.count_params()


def operators(folder):
    model = schema.Model.GetRootAs(folder.tflite_file.read_bytes())
    codes = {model.OperatorCodes(i).BuiltinCode() for i in range(model.OperatorCodesLength())}
    return {name for name, code in vars(schema.BuiltinOperator).items() if code in codes}


def trainer_of(run, settings, devices=None):
    return Trainer(run, PreparedData(run.data, run.data, {}, settings), settings, None, devices)


def padded(rows):
    return tf.ragged.constant(rows, tf.int32).to_tensor()


class Stepper(TrainStep):
    """Takes a step at once, where the trainer hands it to its devices."""

    def __call__(self, source, target, number, now, phase=None):
        return self.graph(phase or Phase())(*self.arguments(source, target, number, now))
