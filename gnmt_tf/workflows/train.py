"""From raw parallel text to an exported model."""

import contextlib
import functools
import logging
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gnmt_tf.corpus.cleaning import fingerprint
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.errors import UserError
from gnmt_tf.folder import INCLUDED, ModelFolder, languages_of, versions
from gnmt_tf.formats import atomic
from gnmt_tf.formats.locations import Location, Locations
from gnmt_tf.system import native, process
from gnmt_tf.system.isolation import isolated
from gnmt_tf.training.distributed.strategies import find_devices
from gnmt_tf.training.run import Run
from gnmt_tf.workflows.initialization import Initialization
from gnmt_tf.workflows.prepare import RunData

log = logging.getLogger(__name__)

_LEARNED_NOTHING = 2.0
"""In BLEU. Punctuation and copied names alone score about as much."""


def train(
    corpus: Locations,
    run: Location,
    *,
    dev: Locations = (),
    languages: Languages | None = None,
    preset: str | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    base: Location | None = None,
    weights: Mapping[str, float] | None = None,
    strategy: str = "auto",
) -> ModelFolder | None:
    """Train in the folder `run`, or resume there, and return the exported model.

    `corpus` may be a folder from `prepare`. `preset` is `small` by default. `minutes` replaces its
    budget; `settings` overrides single values. `base` is a model or run to fine-tune, or
    "included". `weights` says, by the name of its file, how often a corpus comes in an epoch. In a
    cluster, only the chief gets a model.

    It trains in a process of its own, which it can tune. If the caller has imported TensorFlow, it
    trains here, on the caller's devices and threads.
    """
    native.require_tensorflow()
    if not process.owned() and "tensorflow" not in sys.modules:
        return isolated(functools.partial(train, **locals()))
    if minutes is not None and minutes <= 0:
        raise UserError(f"minutes must be above 0, not {minutes:g}")
    budget = {} if minutes is None else {"minutes": minutes, "steps": 0}
    asked, start = budget | dict(settings or {}), Initialization(base, preset)
    wanted = start.override(start.settings, asked)
    if not Run(Path(run)).started:  # a run goes on with whatever it was begun with
        wanted.require_effect(asked, based=bool(base))
    narrow = wanted.model.narrow
    # A cluster's tasks need not have the corpus, and an absent device is best reported at once.
    devices = None if strategy == "auto" else find_devices(strategy, narrow=narrow)

    with contextlib.ExitStack() as stack:
        chief = not devices or devices.chief
        folder = Run(Path(run if chief else stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(folder.locked())
        stack.enter_context(atomic.writing(folder.path))
        with RunData.open(folder, corpus, dev, languages or start.languages) as data:
            languages, weights = languages_of(data.facts), data.weights(weights or {})
            devices = devices or find_devices(strategy, narrow=narrow)
            from gnmt_tf.data.preparation import PreparedData
            from gnmt_tf.training.replay import replayed
            from gnmt_tf.training.trainer import Trainer

            model, defaults = start.load(), folder.defaults(start.preset, start.settings)
            chosen = start.override(defaults, asked)
            facts = {
                **{name: data.facts[name] for name in ("corpus", "dev set")},
                "languages": languages and list(languages),
                "starting model": start.identity(model),
                "preset": start.preset,
                "weights": weights,
            }
            if folder.started and not (folder.checkpoint.exists() or folder.previous.exists()):
                log.warning("%s has no checkpoint, so training starts again", folder.path)
            folder.begin(facts | {"preset values": defaults.flat()} | chosen.flat())
            stack.enter_context(devices.watched())
            digest = float(fingerprint(repr([facts, chosen])) % 2**32)
            if devices.total(float(devices.from_chief(digest) != digest)):
                raise UserError("the workers were given different corpora or settings")
            pairs = data.install(chosen.text, weights, model, facts["starting model"])
        replay = []
        if model and chosen.training.replay and not chosen.training.samples:
            replay = replayed(folder.replay, model, chosen, devices, resumed=folder.started)
        prepared = PreparedData(folder.data, pairs, weights, chosen)
        with prepared.batches:
            Trainer(folder, prepared, chosen, languages, devices, model, replay).train()
        return _exported(folder) if chief else None


def refine(
    corpus: Locations,
    run: Location,
    *,
    model: Location | None = None,
    dev: Locations = (),
    languages: Languages | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    weights: Mapping[str, float] | None = None,
    strategy: str = "auto",
) -> ModelFolder | None:
    """`train` on the mixed objective, from `model` or the included one."""
    return train(
        corpus,
        run,
        base=model or INCLUDED,
        preset="refine",
        dev=dev,
        languages=languages,
        minutes=minutes,
        settings=settings,
        weights=weights,
        strategy=strategy,
    )


def _exported(run: Run) -> ModelFolder:
    """The run's best model, which is exported unless it already has been."""
    from gnmt_tf.export.publish import publish

    model = run.best_model()
    if model.training["step"] == 0:
        log.warning("dev BLEU did not improve, so the starting model's weights are kept")
    elif (bleu := model.training["dev_bleu"]) < _LEARNED_NOTHING:
        advice = "give it more time or more pairs, and check that they translate each other"
        log.warning("the model has learned nothing useful (dev BLEU %.2f): %s", bleu, advice)
    for newest in map(ModelFolder, versions(run.models)[-1:]):
        if newest.metadata()["training"] == model.training:
            return newest
    return publish(model, run.models)
