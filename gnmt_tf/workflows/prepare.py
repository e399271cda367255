"""From raw parallel text to a data folder: one that runs share, or a run's own."""

import contextlib
import functools
import logging
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnmt_tf.config import TextSettings
from gnmt_tf.corpus.languages import Languages, same
from gnmt_tf.data.folder import LEARNED_FILES, REWRITING_FILE, DataFolder
from gnmt_tf.data.mixture import Mixture
from gnmt_tf.data.reading import read_dev, read_pairs, signature
from gnmt_tf.errors import UserError
from gnmt_tf.folder import languages_of
from gnmt_tf.formats import atomic
from gnmt_tf.formats.locations import Location, Locations
from gnmt_tf.system import native, process
from gnmt_tf.system.isolation import isolated
from gnmt_tf.training.run import Run
from gnmt_tf.workflows.initialization import Initialization

if TYPE_CHECKING:
    from gnmt_tf.models.trained import TrainedModel

log = logging.getLogger(__name__)


def prepare(
    corpus: Locations,
    output: Location,
    *,
    dev: Locations = (),
    languages: Languages | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    weights: Mapping[str, float] | None = None,
) -> Path:
    """Make the data folder `output`, which `train` takes in place of a corpus, and return it.

    `preset` and `settings` decide its vocabulary. `weights`, by the names of corpus files, decide
    what that is learned from, and are its runs' defaults.
    """
    native.require_tensorflow()
    if not process.owned() and "tensorflow" not in sys.modules:
        return isolated(functools.partial(prepare, **locals()))
    start, folder, weights = Initialization(None, preset), DataFolder(Path(output)), weights or {}
    text = start.settings.override(settings or {}).text
    if others := (settings or {}).keys() - vars(text).keys():
        raise UserError(f"{min(others)} is for train: prepare takes {', '.join(vars(text))}")
    wanted = {"inputs": signature(corpus, dev, languages), **_learned_for(text, weights, None)}
    if folder.has_pairs and wanted["inputs"] and wanted.items() <= folder.facts().items():
        log.info("%s is already prepared", folder.path)
        return folder.path
    if folder.path.exists() and any(folder.path.iterdir()):
        raise UserError(f"{folder.path} holds other files: prepare into a new or empty folder")
    with atomic.publish(folder.path) as path:
        path.mkdir()
        log.info("%s", "\n".join(read_pairs(staged := DataFolder(path), corpus, dev, languages)))
        _show(Mixture(staged.parts(), weights))
        native.start_tensorflow()
        from gnmt_tf.data.preparation import learn

        learn(staged, staged, weights, text)
        staged.describe(staged.facts() | wanted)
    return folder.path


class RunData:
    """The pairs that a run is given. Corpus files are read only if they are new or have changed."""

    def __init__(
        self,
        run: Run,
        staged: DataFolder,
        corpus: Locations,
        dev: Locations,
        asked: Languages | None,
    ) -> None:
        self._run, self._staged, notes = run, staged, list[str]()
        self._shared, inputs = DataFolder.find(corpus), signature(corpus, dev, asked)
        own = run.data.has_pairs and inputs and run.data.facts()["inputs"] == inputs
        self._pairs = self._shared or (run.data if own else staged)
        if self._pairs is staged:
            notes = read_pairs(staged, corpus, dev, asked)
        self.facts = self._pairs.facts()
        """Among others `corpus`, `dev set` and `languages`."""
        if self._shared:
            stored = languages_of(self.facts)
            if not all(map(same, asked or (), stored or ())):
                raise UserError(f"{self._shared.path} is for {' to '.join(stored or ())}")
            sets, facts = read_dev(dev, stored or asked, notes)
            staged.write_dev(sets or self._shared.dev())
            self.facts |= facts if dev else {"languages": facts["languages"]}
        for note in notes:
            log.info("%s", note)

    @classmethod
    @contextlib.contextmanager
    def open(cls, run: Run, *inputs: Any) -> Iterator["RunData"]:
        """Meanwhile, what is new waits in a scratch folder inside the run's."""
        with tempfile.TemporaryDirectory(prefix=atomic.STAGING_PREFIX, dir=run.path) as scratch:
            (staged := Path(scratch, "data")).mkdir()
            yield cls(run, DataFolder(staged), *inputs)

    def weights(self, asked: Mapping[str, float]) -> dict[str, float]:
        """A shared folder's own, and after them those that are asked for. It logs their mixture."""
        own = self.facts["weights"] if self._shared else {}
        weights = {name: x for name, x in own.items() if name not in asked} | dict(asked)
        _show(Mixture(self._pairs.parts(), weights))
        return weights

    def install(
        self,
        text: TextSettings,
        weights: Mapping[str, float],
        base: "TrainedModel | None",
        identity: str | None,
    ) -> DataFolder:
        """Complete the run's `data/`, and return the folder that has its pairs.

        A run that has trained keeps its vocabulary, also if it is of a format that stored no pairs.
        """
        from gnmt_tf.data.preparation import learn
        from gnmt_tf.text.assets import TextAssets

        run, staged, pairs = self._run, self._staged, self._pairs
        wanted = _learned_for(text, weights, identity)
        if run.started:
            if not (run.data.path / REWRITING_FILE).exists():
                learn(staged, pairs, weights, text, TextAssets.read(run.data.path), fixed=True)
        elif any(self.facts.get(key) != wanted[key] for key in ("text", "starting model")):
            learn(staged, pairs, weights, text, base.assets if base else None)
        elif self._shared:
            staged.copy_from(pairs, *LEARNED_FILES)
        if not self._shared:
            staged.describe(self.facts | wanted)
        staged.move_into(run.data)
        return self._shared or run.data


def _learned_for(
    text: TextSettings, weights: Mapping[str, float], base: str | None
) -> dict[str, Any]:
    settings = {name: value for name, value in vars(text).items() if name != "piece_dropout"}
    return {"text": settings, "weights": dict(weights), "starting model": base}


def _show(mixture: Mixture) -> None:
    if mixture.corpora > 1:
        log.info("%s", mixture)
