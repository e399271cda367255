"""A training run's folder:

run.json          the settings and the corpus that it was started with
data/             the vocabulary, the tokenised corpus and the dev set
checkpoint.npz    the latest weights, the optimiser's state and the position
best.npz          the weights with the best dev BLEU
log.jsonl         a line for each evaluation
tensorboard/      curves and sample translations
snapshots/        the weights of the last evaluations, if they are to be averaged
model/1/          the exported model
"""

import contextlib
import dataclasses
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from gnmt_tf.config import Settings
from gnmt_tf.errors import UserError
from gnmt_tf.folder import RUN_BEST, RUN_LOG, RUN_MODELS, read_versioned, write_versioned
from gnmt_tf.formats import atomic, checkpoints

if TYPE_CHECKING:
    from gnmt_tf.models.trained import TrainedModel

_MAY_CHANGE_ON_RESUME = ("minutes", "steps", "epochs", "patience", "accumulate", "precision", "xla")
"""What may change when a run is resumed: its budget, and what suits a device."""
_LOCK = "run.lock"
_DATA_FILE = re.compile(r"(\d+/)?(ids|lengths)\.u\d\d|\d+|(vocabulary|dev)\.json|partners\.npz")
_PUBLISHED = re.compile(r"run\.json|data|(checkpoint|best|\d{12})\.npz|log\.jsonl|\d+")
"""The names that a killed run may leave half written."""
_REVISED_SINCE_FORMAT_1 = (
    *("clip", "initial_clip", "logit_clip", "embedding_scale", "dropout_epochs", "quantize"),
    *("sgd_after", "halvings", "shortlist", "threshold", "variants", "piece_dropout"),
)
"""Format 1 did not store its preset, of which these values have since changed."""


@dataclasses.dataclass(frozen=True)
class Run:
    """The paths of a run, and the checks that keep one from being spoiled."""

    path: Path

    @property
    def description(self) -> Path:
        """Marks the folder as a run."""
        return self.path / "run.json"

    @property
    def data(self) -> Path:
        """The folder of the vocabulary, the tokenised corpus and the dev set."""
        return self.path / "data"

    @property
    def checkpoint(self) -> Path:
        """Where training resumes from."""
        return self.path / "checkpoint.npz"

    @property
    def best(self) -> Path:
        """The weights with the best dev BLEU, which get exported."""
        return self.path / RUN_BEST

    @property
    def log(self) -> Path:
        """The file with a line for each evaluation."""
        return self.path / RUN_LOG

    @property
    def tensorboard(self) -> Path:
        """Event files."""
        return self.path / "tensorboard"

    @property
    def snapshots(self) -> Path:
        """The folder of the last evaluations' weights, for checkpoint averaging."""
        return self.path / "snapshots"

    @property
    def models(self) -> Path:
        """The exported versions."""
        return self.path / RUN_MODELS

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Claim the folder, which must be new, empty or a run, and clear half-written files."""
        others = (x for x in self.path.glob("*") if not (_is_lock(x) or _is_leftover(x)))
        if not self.exists and any(others):
            raise UserError(f"{self.path} holds other files: train into a new or empty folder")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"another process is training in {self.path}") from None
        with lock:
            for folder in (self.path, self.models, self.snapshots):
                for leftover in filter(_is_leftover, folder.glob(".*")):
                    shutil.rmtree(leftover)
            yield

    @property
    def exists(self) -> bool:
        """Whether the folder is a run. Other programs write a `run.json` too."""
        try:
            described = json.loads(self.description.read_bytes())
        except (OSError, ValueError):
            # If it is damaged, reading it will say so.
            return self.checkpoint.exists() and (self.data / "vocabulary.json").exists()
        if not (isinstance(described, dict) and isinstance(described.get("format_version"), int)):
            return False
        return "dev set" in read_versioned(self.description)

    @property
    def started(self) -> bool:
        """Whether there is training to lose."""
        return self.checkpoint.exists() or self.best.exists()

    def defaults(self, name: str, today: Settings) -> Settings:
        """The named preset as it was when the run started, so that a run outlasts an upgrade."""
        if not self.started:
            return today
        before = self._facts()
        if "preset" not in before:
            return today.override({key: before[key] for key in _REVISED_SINCE_FORMAT_1})
        return Settings().override(before["preset values"]) if before["preset"] == name else today

    def _facts(self) -> dict[str, Any]:
        # A setting's default is what the releases without that setting did.
        defaults, stored = Settings().flat(), read_versioned(self.description)
        if "preset values" in stored:
            stored["preset values"] = defaults | stored["preset values"]
        return defaults | {"starting model": None} | stored

    def begin(self, facts: Mapping[str, Any]) -> None:
        """Record what the run is made of. Once it has trained, little of that may change."""
        if self.started:
            before = self._facts()
            for key, value in facts.items():
                if key not in _MAY_CHANGE_ON_RESUME and before.get(key, value) != value:
                    change = f"{key} {before[key]}, not {value}"
                    change = (
                        f"another {key}"
                        if key in ("corpus", "dev set", "starting model")
                        else change
                    )
                    raise UserError(f"{self.path} was started with {change}: use a new folder")
        elif self.data.exists():
            for file in self.data.rglob("*"):
                if not _DATA_FILE.fullmatch(file.relative_to(self.data).as_posix()):
                    raise UserError(f"{file} is no part of the run: move it, or use a new folder")
            shutil.rmtree(self.data)
        with atomic.publish(self.description) as staged:
            write_versioned(staged, dict(facts))

    def best_checkpoint(self) -> checkpoints.Checkpoint:
        """The weights with the best dev BLEU so far, with their model's metadata as notes."""
        read_versioned(self.description)
        if not self.best.exists():
            raise UserError(f"{self.path} has no {RUN_BEST}, which its first evaluation writes")
        return checkpoints.load(self.best)

    def best_model(self) -> "TrainedModel":
        """Those weights in a network. Nothing else here needs TensorFlow."""
        from gnmt_tf.models.trained import TrainedModel
        from gnmt_tf.text.assets import TextAssets

        arrays, notes = self.best_checkpoint()
        return TrainedModel.restore(notes, TextAssets.read(self.data), arrays)


def _is_lock(path: Path) -> bool:
    return path.name == _LOCK and path.is_file() and not path.stat().st_size


def _is_leftover(path: Path) -> bool:
    staging = path.name.startswith(atomic.STAGING_PREFIX) and path.is_dir()
    return staging and all(_PUBLISHED.fullmatch(x.name) for x in path.iterdir())
