"""From raw parallel text to an exported model."""

import contextlib
import functools
import logging
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gnmt_tf.corpus.cleaning import Report, fingerprint, usable_pairs
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.corpus.spool import Pair, Spool
from gnmt_tf.errors import UserError
from gnmt_tf.folder import INCLUDED, ModelFolder, versions
from gnmt_tf.formats import atomic
from gnmt_tf.formats.locations import Location, Locations
from gnmt_tf.system import native, process
from gnmt_tf.system.isolation import isolated
from gnmt_tf.training.distributed.strategies import find_devices
from gnmt_tf.training.run import Run
from gnmt_tf.workflows.initialization import Initialization

log = logging.getLogger(__name__)

_MAX_DEV_PAIRS = 5000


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
    strategy: str = "auto",
) -> ModelFolder | None:
    """Train in the folder `run`, or resume there, and return the exported model.

    `preset` is `small` by default. `minutes` replaces its budget; `settings` overrides single
    values. `base` is a model or run to fine-tune, or "included". In a cluster, only the chief gets
    a model.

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
        wanted.require_effect(asked)
    narrow = wanted.model.narrow
    # A cluster's tasks need not have the corpus, and an absent device is best reported at once.
    devices = None if strategy == "auto" else find_devices(strategy, narrow=narrow)

    with atomic.writing(Path(tempfile.gettempdir())), contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryFile())
        report, reader = Report(), Corpus(corpus, languages or start.languages)
        spool = Spool(usable_pairs(reader, report), scratch)
        report.require_pairs("the corpus")
        dev_report, dev_reader = Report(), Corpus(dev, reader.languages)
        dev_pairs = list(usable_pairs(dev_reader, dev_report))
        if dev:
            dev_report.require_pairs("the dev set")
        languages = dev_reader.languages

        devices = devices or find_devices(strategy, narrow=narrow)
        from gnmt_tf.data.preparation import prepare
        from gnmt_tf.training.trainer import Trainer

        path = run if devices.chief else stack.enter_context(tempfile.TemporaryDirectory())
        folder, model = Run(Path(path)), start.load()
        stack.enter_context(folder.locked())
        defaults = folder.defaults(start.preset, start.settings)
        chosen = start.override(defaults, asked)
        facts = {
            "corpus": spool.digest,
            "dev set": str(fingerprint(repr(dev_pairs))),
            "languages": languages and list(languages),
            "starting model": start.identity(model),
            "preset": start.preset,
        }
        if folder.best.exists() and not folder.checkpoint.exists():
            log.warning("%s has no checkpoint, so training starts again", folder.path)
        folder.begin(facts | {"preset values": defaults.flat()} | chosen.flat())
        with devices.watched(), atomic.writing(folder.path):
            digest = float(fingerprint(repr([facts, chosen])) % 2**32)
            if devices.total(float(devices.from_chief(digest) != digest)):
                raise UserError("the workers were given different corpora or settings")
            if not folder.data.exists():
                log.info("%s", f"{report}\n{dev_report}" if dev else report)
                assets = model.assets if model else None
                with atomic.publish(folder.data) as staged:
                    prepare(staged, spool, _dev_set(spool, dev_pairs), chosen, assets)
            scratch.close()
            Trainer(folder, chosen, languages, devices, model).train()
        return _exported(folder) if devices.chief else None


def refine(
    corpus: Locations,
    run: Location,
    *,
    model: Location | None = None,
    dev: Locations = (),
    languages: Languages | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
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
        strategy=strategy,
    )


def _exported(run: Run) -> ModelFolder:
    """The run's best model, which is exported unless it already has been."""
    from gnmt_tf.export.publish import publish

    model = run.best_model()
    if model.training["step"] == 0:
        log.warning("dev BLEU did not improve, so the starting model's weights are kept")
    for newest in map(ModelFolder, versions(run.models)[-1:]):
        if newest.metadata()["training"] == model.training:
            return newest
    return publish(model, run.models)


def _dev_set(spool: Spool, given: list[Pair]) -> list[Pair]:
    if given:
        if shared := spool.overlap(given):
            log.warning("%d of %d dev sources are also in the training text", shared, len(given))
        pairs = given
    elif pairs := spool.hold_out():
        log.info("held out %d pairs as the dev set", len(pairs))
    else:
        log.warning("too few pairs to hold any out: dev BLEU is measured on the training text")
        pairs = list(spool.pairs())
    if len(pairs) > _MAX_DEV_PAIRS:
        log.info("scoring an even sample of the dev set, at most %d pairs", _MAX_DEV_PAIRS)
    return pairs[:: -(-len(pairs) // _MAX_DEV_PAIRS)]
