import equations
import numpy as np
import pytest
import tensorflow as tf
from networks import Stepper, network, padded

from gnmt_tf.config import Settings
from gnmt_tf.layers.rows import Rows
from gnmt_tf.layers.softmax import ShortlistIds
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.models.weights import named_weights
from gnmt_tf.search.beam import ALIVE, BeamSearch
from gnmt_tf.training.schedules import Scheduled
from gnmt_tf.vocab.vocabulary import BOS, EOS, PAD

SOURCES = [[5, 9, 3, 7, EOS], [4, EOS]]
PREVIOUS = [[BOS, 6, 8, 3], [BOS, 11, 4, 4]]
PRESETS = ["gnmt", "gnmt-v2", "small", "tiny", "seq2seq", "rnn-encdec"]


def test_the_paper_preset_is_the_network_of_figure_1():
    model = network("gnmt", 12, bidirectional_units=8, logit_clip=2)
    logits = model((padded(SOURCES), padded(PREVIOUS)))
    for row in range(2):
        expected = equations.paper_logits(model, SOURCES[row], PREVIOUS[row], gamma=2)
        np.testing.assert_allclose(logits[row], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        *((preset, {}) for preset in PRESETS),
        ("small", {"cell": "gru"}),
        ("small", {"architecture": "seq2seq"}),
        ("small", {"architecture": "rnn-encdec"}),
    ],
)
def test_stepping_equals_the_whole_sequence_pass(preset, changes):
    model, source, previous = network(preset, 12, **changes), padded(SOURCES), padded(PREVIOUS)
    whole = model((source, previous))
    memory, state = model.encode(source)
    for time in range(previous.shape[1]):
        logits, state, _ = model.step(previous[:, time], state, memory, Rows.every(2, 1))
        np.testing.assert_allclose(logits, whole[:, time], rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("preset", ["gnmt", "small"])
def test_padding_changes_nothing_and_gets_no_attention(preset):
    model, results = network(preset, 12), []
    for width in (3, 8, 64):
        source = tf.constant([[5, 9, EOS] + [PAD] * (width - 3)])
        encoded, state = model.encode(source)
        logits, _, attention = model.step(tf.constant([BOS]), state, encoded, Rows.every(1, 1))
        assert not attention.numpy()[..., 3:].any()
        results.append((encoded.memory.values[..., :3, :], logits))
    for outputs, logits in results[1:]:
        np.testing.assert_allclose(outputs, results[0][0], atol=1e-5)
        np.testing.assert_allclose(logits, results[0][1], atol=1e-5)


def test_listed_logits_are_those_of_the_full_layer():
    model, source, first = network("gnmt", 12), padded(SOURCES), tf.constant([BOS, BOS])
    listed = ShortlistIds(np.array([7]), tf.constant([[3, 9], [11, PAD]]))
    full, few = (
        model.step(first, *reversed(model.encode(source, ids)), Rows.every(2, 1))[0].numpy()
        for ids in (None, listed)
    )
    np.testing.assert_allclose(few[0], full[0, [7, 3, 9]], atol=1e-5)
    np.testing.assert_allclose(few[1, :2], full[1, [7, 11]], atol=1e-5)
    assert few[1, 2] < -1e8


@pytest.mark.parametrize("preset", PRESETS)
def test_every_weight_has_one_name(preset):
    model = network(preset, 12)
    assert sorted(map(id, named_weights(model).values())) == sorted(map(id, model.weights))


def test_the_full_size_paper_preset_trains_and_decodes():
    settings = Settings.from_preset("gnmt")
    model = GNMT(settings.model, 500)
    kernels = [layer.layer.cell.project.kernel.shape for layer in model.encoder[1:] + model.decoder]
    widths = [2048] + [1024] * 6 + [1024] + [2048] * 7
    assert kernels == [(width, 4096) for width in widths]
    assert max(np.abs(weight).max() for weight in model.trainable_weights) <= 0.04

    before = model.softmax.bias.numpy()
    step = Stepper(model, settings.training)
    loss, applied = step(padded(SOURCES), padded([[6, 8, EOS], [11, EOS]]), 0, Scheduled(2e-4, 8.0))
    assert applied
    assert float(loss) == pytest.approx(np.log(500), abs=0.5)
    assert (model.softmax.bias.numpy() != before).any()
    found = BeamSearch(model, settings.search)(padded(SOURCES[1:]))
    assert ALIVE < found.scores[0, 0] < 0
    assert 1 <= found.ids.shape[2] <= 4


@pytest.mark.parametrize(
    "recipe", [{}, {"optimizer": "muon", "softmax_samples": 5, "label_smoothing": 0.1}]
)
def test_a_network_learns_to_reverse_sequences(recipe):
    tf.random.set_seed(0)
    settings = Settings.from_preset("tiny").override(
        {"units": 32, "bidirectional_units": 16} | recipe
    )
    model, random = GNMT(settings.model, 30), np.random.default_rng(0)
    step = Stepper(model, settings.training)

    def batch():
        ids, end = random.integers(3, 15, (48, random.integers(2, 7))), np.full((48, 1), EOS)
        return (np.hstack([x, end]).astype(np.int32) for x in (ids, ids[:, ::-1]))

    for number in range(400):
        step(*batch(), number, Scheduled(1e-2 * min(number / 20, 1, (400 - number) / 200), 1.0))
    search, right = BeamSearch(model, settings.search), []
    for source, target in (batch() for _ in range(3)):
        found = search(tf.constant(source)).ids.numpy()[:, 0]
        right += [list(a[a > 0]) == list(b) for a, b in zip(found, target, strict=True)]
    assert np.mean(right) > 0.95
