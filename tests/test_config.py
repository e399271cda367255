from pathlib import Path

import pytest

import gnmt_tf
from gnmt_tf import UserError
from gnmt_tf.config import Settings
from gnmt_tf.training import schedules
from gnmt_tf.workflows.train import train

PRESETS = sorted(path.stem for path in (Path(gnmt_tf.__file__).parent / "presets").glob("*.toml"))


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_survives_being_stored(name):
    settings = Settings.from_preset(name)
    assert Settings().override(settings.flat()) == settings


def test_values_from_the_command_line_are_converted():
    settings = Settings().override({"units": "64", "normalize": "true", "alpha": "0.5"})
    assert (settings.model.units, settings.model.normalize, settings.search.alpha) == (
        64,
        True,
        0.5,
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"droput": 0}, "unknown setting 'droput': did you mean 'dropout'"),
        ({"dropout": "1.5"}, "dropout=1.5: .*less than 1"),
        ({"minutes": "nan"}, "minutes=nan"),
        ({"attention": "dot", "attention_heads": 7}, "attention_heads must divide units"),
        ({"source_vocabulary_size": 500, "tie_embeddings": True}, "needs tie_embeddings=false"),
        ({"vocabulary_size": 70000, "shortlist": 500}, "one shared vocabulary"),
        ({"decoder_layers": 1}, "gnmt needs decoder_layers of at least 2"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(UserError, match=message):
        Settings().override(values)


@pytest.mark.parametrize(
    ("given", "ignored"),
    [
        ("architecture=seq2seq", "attention_heads=2 bridge=true beta=0.2 readout_units=8"),
        ("architecture=rnn-encdec", "cell=lstm bidirectional_units=8 reverse_source=true"),
        ("segmenter=char", "piece_dropout=0.1 sgd_rate=1 likelihood_weight=1"),
        ("minutes=5", "epochs=3 replay=1"),
        ("xla=true", "softmax_samples=100"),
        ("samples=4", "label_smoothing=0.1 dropout=0.1"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(given, ignored, tmp_path):
    for assignment in ignored.split():
        asked = dict(x.split("=") for x in (given, assignment))
        with pytest.raises(UserError, match=f"^{assignment.split('=')[0]} would have no effect"):
            train("unread.tsv", tmp_path, settings=asked)


def test_turning_off_what_an_architecture_lacks_is_allowed(tmp_path):
    asked = {"architecture": "seq2seq", "bridge": "false", "beta": "0", "readout_units": "0"}
    with pytest.raises(FileNotFoundError):
        train("unread.tsv", tmp_path, settings=asked)


def test_the_schedule_fits_the_minutes_given():
    recipe = Settings().override({"minutes": 10, "warmup": 0.1, "decay": 0.5, "learning_rate": 1})
    done = [
        schedules.progress(recipe.training, steps=9, seconds=s, epochs=99)
        for s in (30, 120, 450, 600)
    ]
    rates = [schedules.scheduled(recipe, share, 0, 0).learning_rate for share in done]
    assert rates == pytest.approx([0.5, 1, 0.5, 0])


def test_the_papers_delta_falls_from_8_to_1():
    deltas = [schedules.scheduled(Settings(), done, 0, 0).delta for done in (0, 0.25, 0.5, 1)]
    assert deltas == [8, 4.5, 1, 1]


def test_dropout_waits_for_the_text_to_repeat():
    settings = Settings().override({"dropout_epochs": 2})
    assert [schedules.scheduled(settings, 0, e, 0).dropout for e in (0, 1, 2, 9)] == [0, 0.25, 1, 1]


def test_the_papers_schedule_is_adam_then_sgd_halved_every_200k_steps():
    settings = Settings.from_preset("gnmt").override({"steps": 2_000_000})

    def at(step):
        done = (step + 0.5) / 2e6
        rate = schedules.scheduled(settings, done, 0, step).learning_rate
        return schedules.phase(settings.training, done, step).sgd, rate

    assert [at(step) for step in (0, 59_999)] == [(False, 2e-4)] * 2
    steps = [60_000, 1_199_999, 1_200_000, 1_399_999, 1_400_000, 1_999_999]
    assert list(map(at, steps)) == [(True, r) for r in (0.5, 0.5, 0.25, 0.25, 0.125, 0.03125)]


def test_sutskevers_rate_is_halved_every_half_epoch_after_the_fifth():
    settings = Settings.from_preset("seq2seq")
    epochs = [0.1, 4.9, 5.1, 5.6, 6.1, 6.6, 7.4]
    rates = [schedules.scheduled(settings, e / 7.5, e, 0).learning_rate for e in epochs]
    assert rates == [0.7 / 2**n for n in (0, 0, 1, 2, 3, 4, 5)]


def test_small_ends_in_8_bits():
    recipe = Settings.from_preset("small").training
    assert [schedules.phase(recipe, done, 0).quantized for done in (0, 0.5, 0.99)] == [0, 0, 1]
