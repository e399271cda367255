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

_WARM_UP = 30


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


def _pytorch(settings: Settings, pieces: int, *, sampled: bool) -> Callable[[Any], float]:
    native.keep_freed_memory()
    from torch_model import training_step

    return training_step(settings, pieces, sampled=sampled)


def main(
    prepared: Annotated[Path, typer.Argument(help="A data folder.")],
    steps: int = 150,
) -> None:
    """Print target pieces a second, without padding."""
    native.prefer_small_ops()
    native.start_tensorflow()
    from gnmt_tf.data.preparation import PreparedData

    settings, folder = Settings.from_preset("small"), DataFolder(prepared)
    data = PreparedData(folder, folder, {}, settings)
    with data.batches as stream:
        batches = stream[0][: _WARM_UP + steps]
    shape = settings, len(data.assets.vocabulary)
    makers = {
        "gnmt-tf": partial(_ours, *shape),
        "PyTorch": partial(_pytorch, *shape, sampled=False),
        "PyTorch with our sampled softmax": partial(_pytorch, *shape, sampled=True),
    }
    timings = Contest(makers, batches[:_WARM_UP]).time(batches[_WARM_UP:])
    pieces = sum(np.count_nonzero(target) for _, target in batches[_WARM_UP:])
    print("| Trainer | Pieces a second | gnmt-tf's speed-up |\n|---|---|---|")
    for name, timing in timings.items():
        ratio = timing.seconds / timings["gnmt-tf"].seconds
        print(f"| {name} | {pieces / timing.seconds:,.0f} | {ratio:.2f}x |")


if __name__ == "__main__":
    typer.run(main)
