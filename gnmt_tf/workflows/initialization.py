"""What a run starts from: a preset, or a trained model with a recipe."""

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnmt_tf.config import Settings
from gnmt_tf.errors import UserError
from gnmt_tf.folder import INCLUDED, ModelFolder, is_included, languages_of
from gnmt_tf.formats.locations import Location
from gnmt_tf.training.run import Run

if TYPE_CHECKING:
    from gnmt_tf.models.trained import TrainedModel

_FINE_TUNABLE = (
    "dropout",
    "clip",
    "logit_clip",
    "max_pieces",
    "augment",
    "piece_dropout",
)
"""What fine-tuning may change of a model and its text."""


def load_model(source: Location) -> "TrainedModel":
    """A run's best weights, a model folder's, or the included model's."""
    from gnmt_tf.models.trained import TrainedModel

    run = Run(Path(source))
    return run.best_model() if run.exists else TrainedModel.load(ModelFolder.find(source))


class Initialization:
    """A run's preset and starting model. Only `load` needs TensorFlow."""

    def __init__(self, base: Location | None, preset: str | None) -> None:
        self._base = base
        self.preset = preset or ("fine-tune" if base else "small")
        self.settings = Settings.from_preset(self.preset, recipes=bool(base))
        self.languages: tuple[str, str] | None = None
        if base:
            run = Run(Path(base))
            metadata = (
                run.best_checkpoint().notes if run.exists else ModelFolder.find(base).metadata()
            )
            if "members" in metadata:
                raise UserError("an ensemble cannot be trained: train its members")
            own, recipe = Settings.from_stored(metadata["settings"]), self.settings.training
            recipe = dataclasses.replace(recipe, initial_clip=own.model.clip)
            if recipe.samples and metadata["training"].get("quantized"):
                recipe = dataclasses.replace(recipe, quantize=1.0)
            self.settings = dataclasses.replace(own, training=recipe)
            self.languages = languages_of(metadata)

    def override(self, defaults: Settings, asked: Mapping[str, Any]) -> Settings:
        """`defaults.override`, which refuses what the starting model has fixed."""
        chosen = defaults.override(asked)
        if self._base:
            fixed = dataclasses.asdict(defaults.text) | dataclasses.asdict(defaults.model)
            for key, value in fixed.items():
                if key not in _FINE_TUNABLE and chosen.flat()[key] != value:
                    raise UserError(f"the starting model has {key} {value}, which cannot change")
        return chosen

    def load(self) -> "TrainedModel | None":
        """The starting model, if there is one."""
        return load_model(self._base) if self._base else None

    def identity(self, model: "TrainedModel | None") -> str | None:
        """Tells starting models apart. The included one has a name, which outlasts an upgrade."""
        if model is None:
            return None
        if self._base and is_included(self._base):
            return INCLUDED
        return hashlib.sha256(model.members[0].softmax.bias.numpy().tobytes()).hexdigest()[:16]
