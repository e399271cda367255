"""A training run's folder:

run.json          the settings and the corpus that it was started with
data/             a data folder; without the pairs, if it was trained on a shared one
checkpoint.npz    the latest weights, the optimiser's state and the position
previous.npz      the checkpoint before that
best.npz          the weights with the best dev BLEU
log.jsonl         a line for each evaluation
tensorboard/      curves and sample translations
snapshots/        the weights of the last evaluations, if they are to be averaged
model/1/          the exported model
"""

import contextlib
import dataclasses
import json
import logging
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from gnmt_tf.config import Settings
from gnmt_tf.data.folder import DataFolder
from gnmt_tf.errors import UserError
from gnmt_tf.folder import RUN_BEST, RUN_LOG, RUN_MODELS, read_versioned, write_versioned
from gnmt_tf.formats import atomic, checkpoints

if TYPE_CHECKING:
    from gnmt_tf.models.trained import TrainedModel

log = logging.getLogger(__name__)

_MAY_CHANGE_ON_RESUME = (
    *("minutes", "steps", "epochs", "patience", "evaluations", "average"),
    *("learning_rate", "sgd_rate", "warmup", "decay", "quantize", "weights"),
    *("accumulate", "precision", "xla"),
)
"""What may change when a run is resumed: its budget, its schedule, and what suits a device."""
_LOCK = "run.lock"
_PUBLISHED = re.compile(r"run\.json|data|(checkpoint|best|replay|\d{12})\.npz|log\.jsonl|\d+")
"""The names that a killed run may leave half written."""
_REVISED_SINCE_FORMAT_1 = (
    *("clip", "initial_clip", "logit_clip", "embedding_scale", "dropout_epochs", "quantize"),
    *("sgd_after", "halvings", "shortlist", "threshold", "piece_dropout"),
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
    def data(self) -> DataFolder:
        """Its vocabulary and dev sets, and perhaps its pairs."""
        return DataFolder(self.path / "data")

    @property
    def checkpoint(self) -> Path:
        """Where training resumes from."""
        return self.path / "checkpoint.npz"

    @property
    def previous(self) -> Path:
        """Where it resumes from if that is damaged."""
        return self.path / "previous.npz"

    @property
    def best(self) -> Path:
        """The weights with the best dev BLEU, which get exported."""
        return self.path / RUN_BEST

    @property
    def replay(self) -> Path:
        """The starting model's translations of made-up text."""
        return self.path / "replay.npz"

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
        with atomic.made(self.path):
            try:
                lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
            except filelock.Timeout:
                raise UserError(f"another process is training in {self.path}") from None
            with lock, contextlib.ExitStack() as stack:
                stack.callback(self._release_if_unused)
                for folder in (self.path, self.models, self.snapshots):
                    for leftover in filter(_is_leftover, folder.glob(".*")):
                        shutil.rmtree(leftover)
                yield

    def _release_if_unused(self) -> None:
        if not self.description.exists():
            (self.path / _LOCK).unlink()

    @property
    def exists(self) -> bool:
        """Whether the folder is a run. Other programs write a `run.json` too."""
        try:
            described = json.loads(self.description.read_bytes())
        except (OSError, ValueError):
            # If it is damaged, reading it will say so.
            return self.checkpoint.exists() and (self.data.path / "vocabulary.json").exists()
        if not (isinstance(described, dict) and isinstance(described.get("format_version"), int)):
            return False
        return "dev set" in read_versioned(self.description)

    @property
    def started(self) -> bool:
        """Whether there is training to lose."""
        return any(file.exists() for file in (self.checkpoint, self.previous, self.best))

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
            stored["preset values"] = Settings.from_stored(stored["preset values"]).flat()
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
        else:
            for stale in self.kept_snapshots():
                stale.unlink()
        with atomic.publish(self.description) as staged:
            write_versioned(staged, dict(facts))

    def kept_snapshots(self) -> list[Path]:
        """The files in `snapshots` that training wrote, oldest first."""
        return sorted(self.snapshots.glob("[0-9]" * 12 + ".npz"))

    def last_checkpoint(self) -> checkpoints.Checkpoint | None:
        """The latest that is whole, if there has been one."""
        if self.checkpoint.exists():
            try:
                return checkpoints.load(self.checkpoint)
            except UserError as damage:
                if not self.previous.exists():
                    raise
                last = checkpoints.load(self.previous)
                log.warning("%s: going back to %s", damage, self.previous.name)
                self.previous.replace(self.checkpoint)
                return last
        return checkpoints.load(self.previous) if self.previous.exists() else None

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
        return TrainedModel.restore(notes, TextAssets.read(self.data.path), arrays)


def _is_lock(path: Path) -> bool:
    return path.name == _LOCK and path.is_file() and not path.stat().st_size


def _is_leftover(path: Path) -> bool:
    staging = path.name.startswith(atomic.STAGING_PREFIX) and path.is_dir()
    return staging and all(_PUBLISHED.fullmatch(x.name) for x in path.iterdir())
