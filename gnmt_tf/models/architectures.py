"""From the `architecture` setting to a network. Its class is the one in the module of that name."""

import importlib
from collections.abc import Sequence

from gnmt_tf.config import ModelSettings
from gnmt_tf.layers.linear import seeded_weights
from gnmt_tf.models.network import Network


def build(
    settings: ModelSettings,
    size: int,
    source_size: int = 0,
    devices: Sequence[str] = (),
    *,
    seed: int = 0,
) -> Network:
    """A network with random weights that follow from `seed`, for vocabularies of these sizes."""
    module = importlib.import_module(f"{__package__}.{settings.architecture.replace('-', '_')}")
    [kind] = [kind for kind in Network.__subclasses__() if kind.__module__ == module.__name__]
    with seeded_weights(seed):
        return kind(settings, size, devices, source_size)
