"""A network with everything else that decides its translations."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import tensorflow as tf

from gnmt_tf.config import Settings
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder, languages_of
from gnmt_tf.layers.residual import placed
from gnmt_tf.models import weights
from gnmt_tf.models.architectures import build
from gnmt_tf.models.ensemble import Ensemble
from gnmt_tf.models.network import Network
from gnmt_tf.text.assets import TextAssets


@dataclasses.dataclass(frozen=True)
class TrainedModel:
    """A network or ensemble with its vocabularies, settings and glossary: all that export needs."""

    network: Network | Ensemble
    assets: TextAssets
    settings: Settings
    languages: tuple[str, str] | None = None
    glossary: Mapping[str, str] = dataclasses.field(default_factory=dict)
    training: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The step and the dev BLEU of these weights."""

    @property
    def quantized(self) -> bool:
        """Whether its last steps were trained in 8 bits."""
        return bool(self.training.get("quantized"))

    @classmethod
    def restore(
        cls,
        metadata: Mapping[str, Any],
        assets: TextAssets,
        values: Mapping[str, np.ndarray],
        device: str = "CPU",
    ) -> Self:
        """Rebuild from the result of `metadata` and the weights by name."""
        assets.require(metadata["vocabulary"])
        settings = Settings.from_stored(metadata["settings"])
        shapes = [Settings().override(member).model for member in metadata.get("members", ())]
        with placed(device):
            members = [build(shape, *assets.sizes) for shape in shapes or [settings.model]]
            network = Ensemble(members) if shapes else members[0]
        weights.assign(weights.named_weights(network), values)
        languages = languages_of(metadata)
        return cls(network, assets, settings, languages, metadata["glossary"], metadata["training"])

    @classmethod
    def ensemble(cls, models: Sequence["TrainedModel"]) -> Self:
        """All as one, with the first's search settings, text rules and glossary."""
        first = models[0]
        if any(model.assets.fingerprint() != first.assets.fingerprint() for model in models):
            raise UserError(
                "the models' vocabularies differ: train them on one corpus with one segmenter"
            )
        if len({model.languages for model in models} - {None}) > 1:
            raise UserError("the models translate between different languages")
        members = [member for model in models for member in model.members]
        # The widest decides how the work is shared among threads.
        widest = max((member.settings for member in members), key=lambda shape: shape.units)
        settings = dataclasses.replace(first.settings, model=widest)
        return cls(Ensemble(members), first.assets, settings, first.languages, first.glossary)

    @property
    def members(self) -> list[Network]:
        """Its network, or those of its ensemble."""
        return list(self.network.members) if isinstance(self.network, Ensemble) else [self.network]

    @classmethod
    def load(cls, folder: ModelFolder, device: str = "CPU") -> Self:
        """Read an exported model's float weights. An empty `device` is the default one."""
        try:
            stored = tf.train.load_checkpoint(str(folder.path / "variables" / "variables"))
            values = {
                key.split("/")[1].replace(".S", "/"): np.asarray(stored.get_tensor(key), np.float32)
                for key in stored.get_variable_to_shape_map()
                if key.startswith("weights/")
            }
        except (tf.errors.OpError, ValueError, IndexError) as error:
            raise UserError(f"the weights in {folder.path} are missing or damaged") from error
        return cls.restore(folder.metadata(), TextAssets.read(folder.extras), values, device)

    def metadata(self) -> dict[str, Any]:
        """Everything but the weights and the assets, for JSON."""
        shapes = [dataclasses.asdict(member.settings) for member in self.members]
        return {
            "languages": self.languages,
            "vocabulary": self.assets.fingerprint(),
            "training": dict(self.training),
            "settings": self.settings.flat(),
            "glossary": dict(self.glossary),
            "plurals": self.assets.profile.plurals,
            **({"members": shapes} if len(shapes) > 1 else {}),
        }
