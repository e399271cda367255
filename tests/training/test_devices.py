"""Training on this process's devices, which here are two logical CPUs."""

import sys
import types

import numpy as np
import pytest
import tensorflow as tf
import toy
from networks import Stepper, padded, randomize, trainer_of

from gnmt_tf import UserError
from gnmt_tf.config import Settings
from gnmt_tf.data.batches import Sentences, batched, to_bucket
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.system import native, process
from gnmt_tf.training.distributed.devices import Devices, local_devices
from gnmt_tf.training.distributed.strategies import find_devices
from gnmt_tf.training.run import Run
from gnmt_tf.training.schedules import Phase, Scheduled
from gnmt_tf.training.step import TrainStep
from gnmt_tf.vocab.vocabulary import EOS
from gnmt_tf.workflows.prepare import prepare

SHAPE = {"units": 8, "bidirectional_units": 4, "readout_units": 8, "label_smoothing": 0.1}
BATCH = padded([[4, 7, EOS], [9, EOS], [3, 3, EOS]]), padded([[5, 6, EOS], [EOS], [12, EOS]])


def two_steps(devices, shards=1, batch=BATCH, **changes):
    """The model, and the losses before and after a step followed by Adam's moments."""
    settings = Settings.from_preset("tiny").override(SHAPE | changes)
    with devices.strategy.scope():
        model = randomize(GNMT(settings.model, 13, devices.layers))
        step = Stepper(model, settings.training, shards)
    losses = [step(*batch, number, Scheduled(0.01, 1.0))[0] for number in range(2)]
    return model, np.hstack(
        [*losses, *(np.ravel(v.numpy()) for v in step.optimizer_state.values())]
    )


@pytest.fixture(scope="module")
def plain():
    return two_steps(Devices())[1]


def test_two_replicas_match_one_device(plain):
    devices = local_devices("mirrored")
    model, result = two_steps(devices)
    np.testing.assert_allclose(result, plain, atol=1e-5)
    np.testing.assert_array_equal(*devices.strategy.experimental_local_results(model.softmax.bias))


def test_layers_split_over_devices_match_one_device(plain):
    model, result = two_steps(local_devices("layers"))
    np.testing.assert_allclose(result, plain, atol=1e-5)
    assert [x.layer.cell.recur.kernel.device[-5:] for x in model.decoder] == ["CPU:0", "CPU:1"]


def test_shards_and_accumulation_match_the_whole_batch(plain):
    np.testing.assert_allclose(two_steps(Devices(), shards=2, accumulate=3)[1], plain, atol=1e-5)


def test_a_padded_batch_under_xla_matches_the_plain_step(plain):
    batch = to_bucket([x.numpy() for x in BATCH], batch_tokens=20, max_pieces=80)
    np.testing.assert_allclose(two_steps(Devices(), batch=batch, xla=True)[1], plain, atol=1e-5)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_is_near_float32(plain, precision):
    error = np.abs(two_steps(Devices(), precision=precision)[1] - plain)
    assert 0 < error[0] < 0.03
    assert error.mean() < 0.1 * np.abs(plain).mean()


def test_buckets_hold_any_batch_in_few_shapes():
    random, shapes = np.random.default_rng(0), set()
    sides = (
        Sentences(np.full(x.sum(), 7), x) for x in random.geometric(0.08, (2, 5000)).clip(1, 80)
    )
    for batch in batched(*sides, 300, random):
        source, target = to_bucket(batch, 300, 80)
        assert [(x == 7).sum() for x in (source, target)] == [(x == 7).sum() for x in batch]
        shapes.add((source.shape, target.shape))
    assert len(shapes) <= 11


def test_the_tpu_step_trains_an_epoch_under_xla_with_few_compilations(
    toy_corpus, tmp_path, monkeypatch
):
    """libtpu and the resolver are mocks, and XLA's CPU target stands in for the chip."""
    monkeypatch.setitem(sys.modules, "libtpu", types.SimpleNamespace(get_library_path=lambda: "x"))
    monkeypatch.setattr("os.environ", environment := {})
    monkeypatch.setattr(process, "owned", lambda: True)
    monkeypatch.setattr(native, "keep_freed_memory", lambda: None)
    monkeypatch.setattr(tf.distribute.cluster_resolver, "TPUClusterResolver", lambda tpu: tpu)
    monkeypatch.setattr(tf.config, "experimental_connect_to_cluster", lambda _: None)
    monkeypatch.setattr(tf.tpu.experimental, "initialize_tpu_system", lambda _: None)
    monkeypatch.setattr(tf.distribute, "TPUStrategy", lambda _: tf.distribute.get_strategy())
    devices = find_devices("tpu", narrow=True)
    assert (environment["PJRT_DEVICE"], environment["TF_PLUGGABLE_DEVICE_LIBRARY_PATH"]) == (
        "TPU",
        "x",
    )
    monkeypatch.undo()

    recipe = {"steps": 0, "epochs": 1, "batch_tokens": 60, "evaluations": 1, "quantize": 1}
    recipe |= {"dropout": 0.1, "optimizer": "muon", "softmax_samples": 50}
    settings, run = Settings.from_preset("tiny").override(SHAPE | recipe), Run(tmp_path)
    prepare(toy_corpus, run.data.path, preset="tiny")
    trainer = trainer_of(run, settings, devices)
    trainer.train()
    graph = trainer.step.graph(Phase(quantized=True))
    assert (trainer.position.maxi_batch, trainer.position.skipped) == (1, 0)
    assert graph.experimental_get_tracing_count() <= 3 < trainer.position.step / 10
    program = graph.experimental_get_compiler_ir(*TrainStep.arguments(*BATCH, 0, Scheduled(0, 1)))
    assert "bf16[" in program(stage="hlo")


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("tpu", "found no TPU"),
        ("gpu", "found no GPU"),
        ("multi-worker", "TF_CONFIG must be set"),
        ("parameter-server", "TF_CONFIG must be set"),
        ("mirror", "unknown strategy 'mirror'"),
    ],
)
def test_an_absent_device_is_an_error(strategy, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "libtpu", None)
    monkeypatch.setattr("os.environ", {})
    with pytest.raises(UserError, match=message):
        find_devices(strategy, narrow=False)


def test_one_device_is_too_few_to_mirror(toy_corpus, tmp_path):
    result = toy.gnmt("train", toy_corpus, "-o", tmp_path, "--strategy", "mirrored")
    assert result == (1, "", "gnmt-tf: mirrored needs two or more GPUs, and found 0\n")
