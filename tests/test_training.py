import dataclasses
import json
import re
import shutil
import subprocess
import tempfile
import time

import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras
import toy
from networks import int8_bytes_for_each_weight, network, padded

from gnmt_tf import UserError
from gnmt_tf.config import Settings
from gnmt_tf.corpus.spool import Spool
from gnmt_tf.folder import ModelFolder
from gnmt_tf.text.codec import Codec
from gnmt_tf.text.vocabulary import BOS, EOS, Vocabulary
from gnmt_tf.training import checkpoints
from gnmt_tf.training.muon import orthogonalize
from gnmt_tf.training.objectives import cross_entropy
from gnmt_tf.training.preparation import prepare
from gnmt_tf.training.run import Run
from gnmt_tf.training.schedules import Scheduled
from gnmt_tf.training.step import TrainStep
from gnmt_tf.training.trainer import Trainer

NOISY = {"steps": 40, "dropout": 0.2, "optimizer": "muon", "softmax_samples": 30, "initial_clip": 3}
SETTINGS = Settings.from_preset("tiny").override(NOISY | {"evaluations": 4})


class Killed(BaseException):
    pass


def prepared(path):
    run = Run(path)
    with run.locked(), tempfile.TemporaryFile() as scratch:
        run.begin(SETTINGS.flat())
        prepare(run.data, Spool(toy.PAIRS, scratch), toy.PAIRS[::30], SETTINGS)
    return run


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    run = prepared(tmp_path_factory.mktemp("run"))
    Trainer(run, SETTINGS, None).train()
    return run


@pytest.fixture
def copy(unbroken, tmp_path):
    return Run(shutil.copytree(unbroken.path, tmp_path / "run"))


def test_a_resumed_run_equals_an_unbroken_one(unbroken, tmp_path, monkeypatch):
    run, savez, saves = prepared(tmp_path), np.savez, []

    def dying(path, **arrays):
        saves.append(path.name)
        if saves.count("checkpoint.npz") == 18:
            path.write_bytes(b"half")
            raise Killed
        savez(path, **arrays)

    with monkeypatch.context() as patch:
        patch.setattr("gnmt_tf.training.trainer.CHECKPOINT_SECONDS", 0)
        patch.setattr(np, "savez", dying)
        with pytest.raises(Killed):
            Trainer(run, SETTINGS, None).train()
    resumed = Trainer(run, SETTINGS, None)
    assert resumed.position.step == 17
    resumed.train()
    for name in ("checkpoint", "best"):
        ours, theirs = (checkpoints.load(getattr(r, name)).arrays for r in (run, unbroken))
        assert ours.keys() == theirs.keys()
        for key in ours:
            np.testing.assert_allclose(ours[key], theirs[key], atol=1e-5, err_msg=key)


def test_the_best_checkpoint_has_the_best_dev_bleu(unbroken):
    log = [json.loads(line) for line in unbroken.log.read_text().splitlines()]
    assert [entry["step"] for entry in log] == [10, 20, 30, 40]
    assert unbroken.best_model().training["dev_bleu"] == max(entry["dev_bleu"] for entry in log)
    assert log[-1]["loss"] < log[0]["loss"]


def test_only_the_budget_may_change(copy):
    copy.begin(SETTINGS.flat() | {"steps": 80})
    with pytest.raises(UserError, match="started with units 64, not 32"):
        copy.begin(SETTINGS.flat() | {"units": 32})


def test_another_vocabulary_of_the_same_size_is_refused(copy):
    codec = Codec.read(copy.data)
    dataclasses.replace(codec, vocabulary=Vocabulary(codec.vocabulary.learned[::-1])).write(
        copy.data
    )
    with pytest.raises(UserError, match="not the vocabulary"):
        copy.best_model()
    with pytest.raises(UserError, match="not the vocabulary"):
        Trainer(copy, SETTINGS, None)


def test_a_checkpoint_that_lacks_a_weight_is_refused(copy):
    with np.load(copy.best) as stored:
        arrays = {name: stored[name] for name in stored if name != "softmax/bias"}
    np.savez(copy.best, **arrays)
    with pytest.raises(UserError, match="lack softmax/bias"):
        copy.best_model()


def test_a_folder_in_use_or_with_other_files_is_refused(copy, tmp_path):
    with copy.locked(), pytest.raises(UserError, match="another process"), Run(copy.path).locked():
        pass
    with pytest.raises(UserError, match="holds other files"), Run(tmp_path).locked():
        pass


def test_a_step_that_is_not_finite_changes_nothing():
    model = network("tiny", 12)
    step = TrainStep(model, SETTINGS.training)
    model.attention.key.kernel[0, 0].assign(np.inf)
    before = [variable.numpy() for variable in model.trainable_weights + step.optimizer.variables]
    _, applied = step(padded([[4, EOS]]), padded([[5, EOS]]), 0, Scheduled(0.1, 1.0))
    assert not applied
    for old, new in zip(before, model.trainable_weights + step.optimizer.variables, strict=True):
        np.testing.assert_array_equal(old, new)


def test_the_loss_and_its_gradient_are_those_of_keras():
    model, source, target = (
        network("tiny", 12),
        padded([[4, EOS]] * 2),
        padded([[5, 6, EOS], [EOS]]),
    )
    recipe = Settings().override({"label_smoothing": 0.2}).training
    with tf.GradientTape(persistent=True) as tape:
        ours = cross_entropy(model, source, target, recipe, tf.constant([0, 0]))
        logits = model((source, padded([[BOS, 5, 6], [BOS]])))
        losses = keras.losses.categorical_crossentropy(tf.one_hot(target, 12), logits, True, 0.2)
        theirs = tf.reduce_sum(losses[target > 0])
    assert float(ours) == pytest.approx(float(theirs), rel=1e-5)
    gradients = (tape.gradient(loss, model.readout.join.kernel) for loss in (ours, theirs))
    np.testing.assert_allclose(*gradients, atol=1e-5)


def test_shards_share_out_a_step_without_changing_it():
    """The third shard gets no row."""
    source, target, results = padded([[4, 7, EOS], [9, EOS]]), padded([[5, 6, EOS], [EOS]]), []
    for shards in (1, 3):
        step = TrainStep(network("tiny", 12), Settings().training, shards)
        loss, _ = step(source, target, 0, Scheduled(0.1, 1.0))
        results.append([loss, *step.optimizer_state.values()])
    for one, three in zip(*results, strict=True):
        np.testing.assert_allclose(one, three, atol=1e-5)


def test_a_run_keeps_the_preset_that_it_started_with(copy):
    old = Settings.from_preset("small").override({"shortlist": 512, "learning_rate": 0.5}).flat()
    copy.description.write_text(
        json.dumps({"format_version": 2, "preset": "small", "preset values": old})
    )
    assert copy.preset("small").flat() == old
    with pytest.raises(UserError, match="started with preset small, not tiny"):
        copy.begin({"preset": "tiny"})


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32) * 1e-4
    u, _, vt = np.linalg.svd(x, full_matrices=False)
    values = u.T @ orthogonalize(x).numpy() @ vt.T
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-3)
    np.testing.assert_allclose(np.diag(values), 1, atol=0.35)


def test_the_command_trains_survives_a_kill_exports_and_then_does_nothing(toy_corpus, tmp_path):
    run = tmp_path / "my run"
    command = ["train", toy_corpus, "-o", run, "--preset", "tiny", "--langs", "en", "fr"]
    command += ["--set", "evaluations=6"]
    with subprocess.Popen([*toy.COMMAND, *map(str, command)], stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and not (run / "checkpoint.npz").exists():
            time.sleep(0.02)
        first.kill()

    code, out, err = toy.gnmt(*command)
    assert (code, out) == (0, f"{run / 'model' / '1'}\n"), err
    assert re.match(r"resuming from step [1-9]", err)
    assert re.search(r"left, step 300, loss [\d.]+, [\d,]+ tokens/s", err)
    expected = ("resuming", "training", "step", "exporting")
    assert all(line.startswith(expected) for line in err.splitlines()), err
    assert toy.gnmt(*command) == (0, out, "training finished at step 300\n")

    moved = shutil.move(run / "model", tmp_path / "moved model")
    shutil.rmtree(run)
    code, out, _ = toy.gnmt("evaluate", toy_corpus, "-m", moved, "--json")
    assert json.loads(out)["bleu"] > 95
    assert 0.95 < int8_bytes_for_each_weight(ModelFolder.find(moved)) <= 1
