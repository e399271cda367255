import itertools
import re
import types

import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras
import toy
from ai_edge_litert.interpreter import Interpreter
from networks import network, operators, padded, randomize

from gnmt_tf import Translator, UserError
from gnmt_tf.graph.fixed_point import FixedPoint, FixedPointModule, FixedPointSearch
from gnmt_tf.layers.arithmetic import INT8, largest_weights, matrices
from gnmt_tf.layers.linear import Linear
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.models.weights import input_ranges
from gnmt_tf.training.arithmetic import FakeQuantized
from gnmt_tf.vocab.vocabulary import BOS, EOS

SOURCE, PREVIOUS = padded([[5, 9, 3, EOS], [4, EOS]]), padded([[BOS, 6, 8], [BOS, 11, 4]])


@pytest.fixture
def linear():
    layer = Linear(5)
    layer.build([None, 7])
    return randomize(layer)


@pytest.mark.parametrize("kind", [FakeQuantized, FixedPoint])
def test_a_product_is_equation_12_in_whole_numbers(linear, kind):
    x = np.random.default_rng(0).normal(size=(9, 7)).astype(np.float32)
    linear.range.assign(1.5)
    w = linear.kernel.numpy()
    s = np.abs(w).max(axis=0)
    sums = np.round(127 * x / 1.5).clip(-127, 127).astype(int) @ np.round(127 * w / s).astype(int)
    with kind(holder(linear)).applied():
        np.testing.assert_allclose(linear(x), sums * s * 1.5 / 127**2 + linear.bias, atol=1e-5)


def holder(layer):
    model = keras.Model()
    model.layer = layer
    return model


@pytest.mark.parametrize("preset", ["gnmt", "small"])
def test_training_sees_what_fixed_point_computes(preset):
    model = network(preset, 12, encoder_layers=2, decoder_layers=2)
    exact, measuring = model((SOURCE, PREVIOUS)), FakeQuantized(model)
    with measuring.applied():
        model((SOURCE, PREVIOUS))
    for limit in input_ranges(model).values():
        limit.assign(measuring.input_maxima[id(limit)])
    with tf.GradientTape() as tape, FakeQuantized(model).applied():
        imitated = model((SOURCE, PREVIOUS))
    with FixedPoint(model).applied():
        fixed = model((SOURCE, PREVIOUS))
    assert np.mean(np.abs(fixed - imitated)) < 0.5 * np.mean(np.abs(exact - imitated)) < 0.1
    assert all(np.any(tf.convert_to_tensor(g)) for g in tape.gradient(imitated, matrices(model)))


def test_the_tflite_keeps_trainings_weights_and_scales_and_no_fake_quantisation(tuned):
    model, lite = TrainedModel.load(tuned).network, Interpreter(str(tuned.tflite_file))
    assert all(limit > 0 for limit in input_ranges(model).values())
    stored = [
        lite.get_tensor(tensor["index"], graph).T * tensor["quantization_parameters"]["scales"]
        for graph in range(lite.num_subgraphs())
        for tensor in lite.get_tensor_details(graph)
        if len(tensor["quantization_parameters"]["scales"]) > 1
    ]
    fake = FakeQuantized(model)
    for weight in (w for w in matrices(model) if "kernel" in w.name):
        kernel, steps = fake.matrix(weight).numpy(), weight / largest_weights(weight) * INT8
        tied = np.abs(steps.numpy() % 1 - 0.5) < 1e-4  # either neighbour is right
        alike = (np.isclose(kernel, x, rtol=1e-5) for x in stored if x.shape == kernel.shape)
        assert tied.mean() < 0.01
        assert any(same[~tied].all() for same in alike)
    assert "FULLY_CONNECTED" in operators(tuned)
    assert not {"FAKE_QUANT", "QUANTIZE"} & operators(tuned)


def test_the_fixed_point_model_compiles_whole_to_integer_products(shipped):
    model = FixedPointModule(TrainedModel.load(shipped.folder))
    program = model.translate.experimental_get_compiler_ir(SOURCE)(stage="hlo")
    assert "s16[" in program
    products = re.findall(r"= (\w+)\[[\d,]*\]\S* dot\(", program)
    # One for each kernel but attention's three, and one for the softmax layer.
    assert products.count("s32") == len(matrices(TrainedModel.load(shipped.folder).network)) - 3


def test_the_fixed_point_model_meets_few_shapes():
    shapes = set()

    def translate(source):
        shapes.add(tuple(source.shape))
        return {"ids": source, "score": source[:, 0]}

    search = FixedPointSearch(types.SimpleNamespace(translate=translate))
    for rows, width in itertools.product([1, 2, 8, 9, 31, 32], range(2, 82, 3)):
        assert len(search(tf.fill([rows, width], 5)).ids) == rows
    assert len(shapes) == 3 * 4


def test_the_xla_runtime_translates_text(shipped):
    translator = Translator.load(runtime="xla")
    texts = [
        "THE DOOR IS OPEN.",
        "",
        b"\xff",
        "It is cold.\n\nI have <b>3</b> cats.",
        toy.PAIRS[0][0],
    ]
    results = translator.translate(texts)
    assert list(map(summary, results)) == list(map(summary, shipped.translate(texts)))
    with pytest.raises(UserError, match="xla has no n_best signature"):
        translator.translate(texts, n_best=2)


def summary(result):
    return result.text, result.status
