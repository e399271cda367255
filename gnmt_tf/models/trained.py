"""A network with everything else that decides its translations."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import tensorflow as tf

from gnmt_tf.config import Settings
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.models import weights
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.text.codec import Codec


@dataclasses.dataclass(frozen=True)
class TrainedModel:
    """What export needs."""

    network: GNMT
    codec: Codec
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
        cls, metadata: Mapping[str, Any], codec: Codec, values: Mapping[str, np.ndarray]
    ) -> Self:
        """Rebuild, on the CPU, from the result of `metadata` and the weights by name."""
        codec.require(metadata["vocabulary"])
        settings = Settings().override(metadata["settings"])
        with tf.device("CPU"):
            network = GNMT(settings.model, len(codec.vocabulary))
        weights.assign(weights.named_weights(network), values)
        languages = tuple(metadata["languages"]) if metadata["languages"] else None
        return cls(network, codec, settings, languages, metadata["glossary"], metadata["training"])

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        """Read the float weights back from an exported model."""
        try:
            stored = tf.train.load_checkpoint(str(folder.path / "variables" / "variables"))
            values = {
                key.split("/")[1].replace(".S", "/"): stored.get_tensor(key)
                for key in stored.get_variable_to_shape_map()
                if key.startswith("weights/")
            }
        except (tf.errors.OpError, ValueError, IndexError) as error:
            raise UserError(f"the weights in {folder.path} are missing or damaged") from error
        return cls.restore(folder.metadata(), Codec.read(folder.extras), values)

    def metadata(self) -> dict[str, Any]:
        """Everything but the weights and the codec, for JSON."""
        return {
            "languages": self.languages,
            "vocabulary": self.codec.fingerprint(),
            "training": dict(self.training),
            "settings": self.settings.flat(),
            "glossary": dict(self.glossary),
        }
