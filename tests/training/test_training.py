import dataclasses
import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras
import toy
import trainee
from networks import Stepper, int8_bytes_for_each_weight, network, padded, randomize, trainer_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gnmt_tf import UserError
from gnmt_tf.config import Settings, TrainingSettings
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats import checkpoints
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.training.distributed.devices import local_devices
from gnmt_tf.training.muon import orthogonalize
from gnmt_tf.training.objectives import piece_losses
from gnmt_tf.training.progress import ProgressBar
from gnmt_tf.training.run import Run
from gnmt_tf.training.schedules import Phase, Scheduled
from gnmt_tf.vocab.vocabulary import BOS, EOS, Vocabulary
from gnmt_tf.workflows.train import train

NOISY = {"steps": 40, "dropout": 0.2, "optimizer": "muon", "softmax_samples": 30, "initial_clip": 3}
NOISY |= {"evaluations": 4, "quantize": 0.7, "average": 2}
SETTINGS = Settings.from_preset("tiny").override(NOISY)


def attempt(corpus, run, name="SIGKILL", save=0):
    """The command, which gets a signal while it writes that checkpoint."""
    command = [*trainee.COMMAND, name, save, "train", corpus, "-o", run.path, "--preset", "tiny"]
    command += [f"--set={key}={value}" for key, value in NOISY.items()]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)


def logged(run):
    return [json.loads(line) for line in run.log.read_text().splitlines()]


@pytest.fixture(scope="module")
def unbroken(toy_corpus, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("run"))
    assert (done := attempt(toy_corpus, run)).returncode == 0, done.stderr
    return run


@pytest.fixture
def copy(unbroken, tmp_path):
    return Run(shutil.copytree(unbroken.path, tmp_path / "run"))


def test_a_run_that_is_killed_and_stopped_equals_an_unbroken_one(unbroken, toy_corpus, tmp_path):
    run = Run(tmp_path)
    assert attempt(toy_corpus, run, "SIGKILL", 18).returncode == -signal.SIGKILL
    stopped = attempt(toy_corpus, run, "SIGTERM", 4)
    assert stopped.returncode == -signal.SIGTERM
    assert re.search("resuming from step 17.*saved at step 22", stopped.stderr, re.DOTALL)
    assert "resuming from step 22" in attempt(toy_corpus, run).stderr
    for name in ("checkpoint", "best"):
        ours, theirs = (checkpoints.load(getattr(r, name)).arrays for r in (run, unbroken))
        assert ours.keys() == theirs.keys()
        for key in ours:
            np.testing.assert_allclose(ours[key], theirs[key], atol=1e-5, err_msg=key)
    assert [e["dev_bleu"] for e in logged(run)] == [e["dev_bleu"] for e in logged(unbroken)]
    assert not list(tmp_path.glob(".staging*"))


def test_a_kill_during_an_evaluation_does_not_skip_it(copy, monkeypatch):
    settings = SETTINGS.override({"steps": 44, "evaluations": 22, "quantize": 0, "average": 1})
    trainer = trainer_of(copy, settings)
    monkeypatch.setattr(trainer, "_select", Mock(side_effect=MemoryError))
    with pytest.raises(MemoryError):
        trainer.train()
    assert checkpoints.load(copy.checkpoint).notes["position"]["step"] < 42


def test_ctrl_c_saves_the_step_that_it_came_in(copy, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    trainer = trainer_of(copy, SETTINGS.override({"steps": 99, "quantize": 0, "evaluations": 1}))
    monkeypatch.setattr(ProgressBar, "record", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        trainer.train()
    assert checkpoints.load(copy.checkpoint).notes["position"]["step"] == 41


def test_a_run_resumes_on_other_devices_and_stops_when_patience_runs_out(copy):
    frozen = {"steps": 400, "evaluations": 200, "learning_rate": 1e-12, "initial_clip": 1}
    settings = SETTINGS.override(frozen | {"patience": 3, "quantize": 1, "average": 1})
    before = checkpoints.load(copy.checkpoint)
    for _ in range(2):
        trainer_of(copy, settings, local_devices("mirrored")).train()
        arrays, notes = checkpoints.load(copy.checkpoint)
        assert notes["position"]["step"] == 46 - 2 * before.notes["position"]["stale"]
    assert arrays["optimizer/iterations"] == notes["position"]["step"]
    assert notes["position"]["seconds"] > before.notes["position"]["seconds"]


def test_the_best_checkpoint_has_the_best_dev_bleu(unbroken):
    log = logged(unbroken)
    assert [entry["step"] for entry in log] == [10, 20, 30, 40, 40]
    assert [entry["quantized"] for entry in log] == [False, True, True, True, True]
    assert unbroken.best_model().training["dev_bleu"] == max(entry["dev_bleu"] for entry in log[1:])
    assert log[3]["loss"] < log[0]["loss"]


def test_quantised_weights_win_only_a_close_contest(copy):
    copy.best.unlink()
    selection, kept = trainer_of(copy, SETTINGS)._best, []
    values = checkpoints.load(copy.checkpoint).arrays
    for step, (bleu, quantized) in enumerate([(30, False), (29, True), (29.8, True)], start=1):
        selection._validate = Mock(return_value=({"dev": bleu}, [("a", "b", "b")]))
        selection.evaluate(values, {"step": step, "quantized": quantized})
        notes, ranged = (best := checkpoints.load(copy.best)).notes, best.arrays["bridge/range"] > 0
        kept.append((notes["training"]["step"], ranged))
    assert kept == [(1, False), (1, False), (3, True)]


def test_averaging_offers_the_mean_of_the_last_evaluations(copy):
    copy.best.unlink()
    selection = trainer_of(copy, SETTINGS)._best
    last = checkpoints.load(copy.checkpoint).arrays
    selection.evaluate_average(last, {"step": 40, "quantized": True})
    kept = [checkpoints.load(path).arrays["bridge/kernel"] for path in copy.snapshots.iterdir()]
    assert len(kept) == 2
    assert not np.allclose(*kept)
    best = checkpoints.load(copy.best).arrays
    np.testing.assert_allclose(best["bridge/kernel"], np.mean(kept, axis=0), atol=1e-6)
    assert best["bridge/range"] == last["bridge/range"] > 0


def test_tensorboard_gets_curves_and_translations_as_plain_text(unbroken):
    events = EventAccumulator(str(unbroken.tensorboard)).Reload()
    assert {"loss", "learning_rate", "dev_bleu"} <= set(events.Tags()["tensors"])
    text = events.Tensors("translations")[-1].tensor_proto.string_val[0].decode()
    assert re.match(r"    source: .+\n    reference: .+\n    model: .+", text)


def test_a_damaged_checkpoint_gives_way_to_the_one_before(copy, caplog):
    before = checkpoints.load(copy.previous).notes["position"]
    copy.checkpoint.write_bytes(copy.checkpoint.read_bytes()[:5000])
    assert dataclasses.asdict(trainer_of(copy, SETTINGS).position) == before
    assert "checkpoint.npz is damaged" in caplog.text


def test_tracing_and_dev_scoring_are_not_training_time(copy):
    settings = SETTINGS.override({"steps": 43, "evaluations": 43, "quantize": 1, "average": 1})
    trainer = trainer_of(copy, settings)
    before, began = trainer.position.seconds, time.monotonic()
    trainer.train()
    assert 0 < trainer.position.seconds - before < (time.monotonic() - began) / 4


def test_only_the_budget_and_the_schedule_may_change(copy):
    copy.begin(SETTINGS.flat() | {"steps": 80, "learning_rate": 1e-4})
    with pytest.raises(UserError, match="started with units 64, not 32"):
        copy.begin(SETTINGS.flat() | {"units": 32})


def test_another_vocabulary_of_the_same_size_is_refused(copy):
    assets = TextAssets.read(copy.data.path)
    dataclasses.replace(assets, vocabulary=Vocabulary(assets.vocabulary.learned[::-1])).write(
        copy.data.path
    )
    with pytest.raises(UserError, match="not the vocabulary"):
        copy.best_model()
    with pytest.raises(UserError, match="not the vocabulary"):
        trainer_of(copy, SETTINGS)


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


@pytest.mark.parametrize("marker", ["run.json", "run.lock"])
@pytest.mark.parametrize("content", ['{"lr": 1}', "[]", "not JSON"])
def test_another_programs_run_is_left_alone(toy_corpus, tmp_path, marker, content):
    (tmp_path / "data").mkdir()
    theirs = [tmp_path / "data" / "dev.json", tmp_path / marker]
    for file in theirs:
        file.write_text(content)
    with pytest.raises(UserError, match="holds other files"):
        train(toy_corpus, tmp_path, preset="tiny")
    assert sorted(filter(Path.is_file, tmp_path.rglob("*"))) == theirs
    assert [file.read_text() for file in theirs] == [content] * 2


def test_files_that_a_user_put_in_a_run_stay(copy, monkeypatch):
    theirs = [
        copy.snapshots / "0.npz",
        copy.path / ".staging-area" / "notes",
        copy.data.path / "a.tsv",
    ]
    for file in theirs:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    with copy.locked():
        trainer_of(copy, SETTINGS.override({"steps": 41, "quantize": 1})).train()
    copy.best.unlink()
    copy.checkpoint.unlink()
    copy.previous.unlink()
    monkeypatch.setattr("gnmt_tf.workflows.train._exported", lambda run: None)
    train(
        toy.write(copy.path / "b.tsv", toy.JARGON), copy.path, preset="tiny", settings={"steps": 1}
    )
    assert [file.read_text() for file in theirs] == ["mine"] * 3


def test_steps_that_are_not_finite_are_skipped_and_counted_and_spoil_nothing(copy, monkeypatch):
    monkeypatch.setattr(
        "gnmt_tf.training.gradients.piece_losses", lambda *a: np.inf * piece_losses(*a)
    )
    monkeypatch.setattr("gnmt_tf.training.trainer.CHECKPOINT_SECONDS", np.inf)
    before = checkpoints.load(copy.checkpoint).arrays
    longer = SETTINGS.override({"steps": 43, "quantize": 1, "average": 1})
    trainer_of(copy, longer).train()
    with pytest.raises(UserError, match="diverged at step 63"):
        trainer_of(
            copy, longer.override({"steps": 99, "evaluations": 1, "initial_clip": 1})
        ).train()
    after, notes = checkpoints.load(copy.checkpoint)
    assert notes["position"]["skipped"] == 3
    for name in before:
        np.testing.assert_array_equal(before[name], after[name], err_msg=name)


def test_sgd_steps_down_the_clipped_mean_gradient_of_a_sentence():
    model, batch = network("tiny", 12), (padded([[4, EOS]] * 2), padded([[5, 6, EOS], [EOS]]))
    recipe = Settings().override({"sgd_after": 1, "gradient_norm": 0.5}).training
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(piece_losses(model, *batch, recipe, [0, 0])) / 2
    dense = list(map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights)))
    gradients, norm = tf.clip_by_global_norm(dense, 0.5)
    expected = [w - 0.3 * g for w, g in zip(model.trainable_weights, gradients, strict=True)]
    Stepper(model, recipe)(*batch, 1, Scheduled(0.3, 1.0), Phase(sgd=True))
    assert norm > 0.5
    for ours, theirs in zip(model.trainable_weights, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_replay_step_moves_towards_the_originals_probabilities_and_not_the_labels():
    model, original = network("tiny", 12), network("tiny", 12)
    randomize(original)
    source, target, previous = (padded([x]) for x in ([4, EOS], [5, 6, EOS], [BOS, 5, 6]))
    step = Stepper(model, TrainingSettings(), original=original)
    for number in range(150):
        step(source, target, number, Scheduled(0.01 - number / 15_000, 1.0, 0.0, replay=3.0))
    ours, theirs = (tf.nn.softmax(one((source, previous))) for one in (model, original))
    np.testing.assert_allclose(ours, theirs, atol=0.02)
    for number in range(60):
        step(source, target, number, Scheduled(0.01, 1.0))
    assert np.argmax(model((source, previous)), 2).tolist() == [[5, 6, EOS]]


def test_the_loss_and_its_gradient_are_those_of_keras():
    model, source, target = (
        network("tiny", 12),
        padded([[4, EOS]] * 2),
        padded([[5, 6, EOS], [EOS]]),
    )
    recipe = Settings().override({"label_smoothing": 0.2}).training
    with tf.GradientTape(persistent=True) as tape:
        ours = tf.reduce_sum(piece_losses(model, source, target, recipe, [0, 0]))
        logits = model((source, padded([[BOS, 5, 6], [BOS]])))
        losses = keras.losses.categorical_crossentropy(tf.one_hot(target, 12), logits, True, 0.2)
        theirs = tf.reduce_sum(losses[target > 0])
    assert float(ours) == pytest.approx(float(theirs), rel=1e-5)
    gradients = (tape.gradient(loss, model.readout.join.kernel) for loss in (ours, theirs))
    np.testing.assert_allclose(*gradients, atol=1e-5)


def test_a_run_keeps_the_preset_that_it_started_with(copy):
    old = Settings.from_preset("small").override({"shortlist": 512, "learning_rate": 0.5}).flat()
    copy.description.write_text(
        json.dumps({"format_version": 2, "preset": "small", "preset values": old})
    )
    assert copy.defaults("small", Settings()).flat() == old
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
