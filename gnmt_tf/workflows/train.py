"""From raw parallel text to an exported model."""

import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gnmt_tf import atomic, native
from gnmt_tf.config import Settings
from gnmt_tf.corpus.cleaning import Report, fingerprint, usable_pairs
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.reader import Corpus, Location
from gnmt_tf.corpus.spool import Pair, Spool
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder, versions

log = logging.getLogger(__name__)

_MAX_DEV_PAIRS = 5000


def train(
    corpus: Sequence[Location],
    run: str | os.PathLike[str],
    *,
    dev: Sequence[Location] = (),
    languages: Languages | None = None,
    preset: str = "small",
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
) -> ModelFolder:
    """Train in the folder `run`, or resume there, and return the exported model.

    `minutes` replaces the preset's own budget; `settings` overrides single values.
    """
    if minutes is not None and minutes <= 0:
        raise UserError(f"minutes must be above 0, not {minutes:g}")
    budget = {} if minutes is None else {"minutes": minutes, "steps": 0}
    asked = budget | dict(settings or {})
    narrow = Settings.from_preset(preset).override(asked).model.narrow
    with tempfile.TemporaryFile() as scratch:
        report, reader = Report(), Corpus(corpus, languages)
        spool = Spool(usable_pairs(reader, report), scratch)
        report.require_pairs("the corpus")
        dev_report, dev_reader = Report(), Corpus(dev, reader.languages)
        dev_pairs = list(usable_pairs(dev_reader, dev_report))
        if dev:
            dev_report.require_pairs("the dev set")
        languages = dev_reader.languages

        if narrow:
            native.prefer_small_ops()
        native.start_tensorflow()
        native.keep_freed_memory()
        from gnmt_tf.export.publish import publish
        from gnmt_tf.training.preparation import prepare
        from gnmt_tf.training.run import Run
        from gnmt_tf.training.trainer import Trainer

        folder = Run(Path(run))
        with folder.locked():
            data: dict[str, Any] = {"corpus": spool.digest}
            data["dev set"] = str(fingerprint(repr(dev_pairs)))
            data["languages"] = languages and list(languages)
            base = folder.preset(preset)
            chosen = base.override(asked)
            folder.begin(data | {"preset": preset, "preset values": base.flat()} | chosen.flat())
            if not folder.data.exists():
                log.info("%s", f"{report}\n{dev_report}" if dev else report)
                with atomic.publish(folder.data) as staged:
                    prepare(staged, spool, _dev_set(spool, dev_pairs), chosen)
            scratch.close()
            Trainer(folder, chosen, languages).train()

            model = folder.best_model()
            for newest in map(ModelFolder, versions(folder.models)[-1:]):
                if newest.metadata()["training"] == model.training:
                    return newest
            return publish(model, folder.models)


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
