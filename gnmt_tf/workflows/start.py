"""What a run starts from: a preset, or a trained model with a recipe."""

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnmt_tf import checkpoints
from gnmt_tf.config import Settings
from gnmt_tf.errors import UserError
from gnmt_tf.folder import INCLUDED, RUN_BEST, ModelFolder, is_included, languages_of
from gnmt_tf.locations import Location

if TYPE_CHECKING:
    from gnmt_tf.models.trained import TrainedModel

_ADJUSTABLE = (
    "dropout",
    "clip",
    "logit_clip",
    "max_pieces",
    "augment",
    "variants",
    "piece_dropout",
)
"""What fine-tuning may change of a model and its text."""


def load_model(source: Location | None) -> "TrainedModel":
    """A run's best weights, a model folder's, or the included model's."""
    from gnmt_tf.models.trained import TrainedModel
    from gnmt_tf.training.run import Run

    if source is not None and (run := Run(Path(source))).exists:
        return run.best_model()
    return TrainedModel.load(ModelFolder.find(source))


class Start:
    """All but `load` and `identity` work without TensorFlow."""

    def __init__(self, base: Location | None, preset: str | None) -> None:
        self._based, self._source = base is not None, None if base and is_included(base) else base
        self.preset = preset or ("fine-tune" if self._based else "small")
        self.settings = Settings.from_preset(self.preset, recipes=self._based)
        self.languages: tuple[str, str] | None = None
        if self._based:
            metadata = self._metadata()
            if "members" in metadata:
                raise UserError("an ensemble cannot be trained: train its members")
            own, recipe = Settings().override(metadata["settings"]), self.settings.training
            recipe = dataclasses.replace(recipe, initial_clip=own.model.clip)
            if recipe.samples and metadata["training"].get("quantized"):
                recipe = dataclasses.replace(recipe, quantize=1.0)
            self.settings = dataclasses.replace(own, training=recipe)
            self.languages = languages_of(metadata)

    def _metadata(self) -> dict[str, Any]:
        if self._source is not None and (best := Path(self._source, RUN_BEST)).exists():
            return checkpoints.load(best).notes
        return ModelFolder.find(self._source).metadata()

    def override(self, defaults: Settings, asked: Mapping[str, Any]) -> Settings:
        """`defaults.override`, which refuses what the starting model has fixed."""
        chosen = defaults.override(asked)
        if self._based:
            fixed = dataclasses.asdict(defaults.text) | dataclasses.asdict(defaults.model)
            for key, value in fixed.items():
                if key not in _ADJUSTABLE and chosen.flat()[key] != value:
                    raise UserError(f"the starting model has {key} {value}, which cannot change")
        return chosen

    def load(self) -> "TrainedModel | None":
        """The starting model, if there is one."""
        return load_model(self._source) if self._based else None

    def identity(self, model: "TrainedModel | None") -> str | None:
        """Tells starting models apart. The included one has a name, which outlasts an upgrade."""
        if model is None or self._source is None:
            return INCLUDED if model else None
        return hashlib.sha256(model.members[0].softmax.bias.numpy().tobytes()).hexdigest()[:16]
