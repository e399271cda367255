"""Training speed beside a PyTorch model of the same shape, on the same batches."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from turns import Contest

from gnmt_tf.config import Settings
from gnmt_tf.data.folder import DataFolder
from gnmt_tf.system import native

_SHAPE = {
    "units": 288,
    "bidirectional_units": 144,
    "readout_units": 576,
    "encoder_layers": 4,
    "batch_tokens": 4000,
    "softmax_samples": 1200,
}
"""With 12,000 pieces, this has 8M weights."""


def _ours(settings: Settings, pieces: int) -> Callable[[Any], float]:
    native.prefer_small_ops()
    native.start_tensorflow()
    native.keep_freed_memory()
    from gnmt_tf.models.gnmt import GNMT
    from gnmt_tf.training.schedules import Phase, Scheduled
    from gnmt_tf.training.step import TrainStep

    step = TrainStep(GNMT(settings.model, pieces), settings.training, native.batch_shards())
    now = Scheduled(1e-3, settings.model.clip)
    graph, numbers = step.graph(Phase()), itertools.count()
    return lambda batch: float(graph(*step.arguments(*batch, next(numbers), now))[0])


def _pytorch(settings: Settings, pieces: int) -> Callable[[Any], float]:
    native.keep_freed_memory()
    from torch_model import training_step

    return training_step(settings, pieces)


def main(
    prepared: Annotated[Path, typer.Argument(help="A data folder.")],
    steps: int = 50,
) -> None:
    """Print target pieces a second, without padding."""
    native.prefer_small_ops()
    native.start_tensorflow()
    from gnmt_tf.data.preparation import PreparedData

    settings, folder = Settings.from_preset("small").override(_SHAPE), DataFolder(prepared)
    data = PreparedData(folder, folder, {}, settings)
    with data.batches as stream:
        batches = stream[0][:steps]
    makers = {
        f"{name}, {precision}": partial(
            make, settings.override({"precision": precision}), len(data.assets.vocabulary)
        )
        for name, make in (("gnmt-tf", _ours), ("PyTorch", _pytorch))
        for precision in ("float32", "bfloat16")
    }
    each_size = {len(source): (source[:, :3], target[:, :3]) for source, target in batches}
    timings = Contest(makers, [*each_size.values(), batches[0]]).time(batches)
    pieces = sum(np.count_nonzero(target) for _, target in batches)
    print("| Trainer | Pieces a second |\n|---|---|")
    for name, timing in timings.items():
        print(f"| {name} | {pieces / timing.seconds:,.0f} |")


if __name__ == "__main__":
    typer.run(main)
