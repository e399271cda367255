"""Packs a training job for a GPU that has JAX and no TensorFlow, and exports what comes back.

python recipes/gpu/lower.py steps DATA JOB                   the package's own step, as StableHLO
python recipes/gpu/lower.py examples DATA JOB/epoch-0        ids; more epochs with other seeds
python recipes/gpu/train.py JOB --minutes 15                 on the GPU
python recipes/gpu/lower.py export DATA JOB MODEL
"""

import concurrent.futures
import json
import lzma
import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import tensorflow as tf
import tqdm
import typer

from gnmt_tf.config import Settings
from gnmt_tf.data.examples import Tokenizers
from gnmt_tf.data.folder import DataFolder
from gnmt_tf.data.preparation import PreparedData
from gnmt_tf.export.publish import publish
from gnmt_tf.folder import languages_of
from gnmt_tf.models import weights
from gnmt_tf.models.architectures import build
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.training import schedules
from gnmt_tf.training.step import TrainStep

app = typer.Typer(add_completion=False)
_GPU = {"xla": True, "precision": "bfloat16", "batch_tokens": 48_000}
_SHAPES = "10x11 16x18 22x25 28x32 35x40 44x50 55x63 72x80 101x101"
_ALIAS = re.compile(r"parameter_number = (\d+) : i64}, output_index = array<i64: (\d+)>")
"""An updated variable's argument, and the result that replaces it."""
_NO_OP = re.compile(r"(?:mhlo.copy|stablehlo.set_dimension_size) (%[\w#]+).* (tensor<[^?>]*>)")
"""JAX refuses TensorFlow's copies on a GPU, and would take its sized dimensions for dynamic."""


@app.command()
def steps(
    data: Path,
    job: Path,
    preset: str = "base",
    changes: Annotated[list[str] | None, typer.Option("--set")] = None,
    shapes: Annotated[str, typer.Option(help="Widths of source and target.")] = _SHAPES,
) -> None:
    """Write a step for each shape and phase, the first weights and the schedule."""
    settings = Settings.from_preset(preset).override(
        _GPU | dict(change.split("=") for change in changes or ())
    )
    recipe, sizes = settings.training, TextAssets.read(data).sizes
    step = TrainStep(build(settings.model, *sizes, seed=recipe.seed), recipe)
    variables = weights.named_weights(step.model) | {"rate": step.optimizer.learning_rate}
    variables |= {f"optimizer/{name}": x for name, x in step.optimizer_state.items()}
    names = {id(variable.handle): name for name, variable in variables.items()}
    job.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(job / "first.npz", **weights.values_of(variables))
    programs: list[dict[str, Any]] = []
    for phase in [schedules.Phase(quantized=x) for x in {False, recipe.quantize > 0}]:
        for shape in tqdm.tqdm(shapes.split(), unit=" shapes", disable=None):
            widths, function = list(map(int, shape.split("x"))), step.graph(phase)
            rows = recipe.batch_tokens // widths[1] // 8 * 8
            batch = (np.zeros((rows, width), np.int32) for width in widths)
            arguments = step.arguments(*batch, 0, schedules.Scheduled(0, 0))
            text = function.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
            captured = function.get_concrete_function(*arguments).captured_inputs
            read = [names[id(handle)] for handle in captured]
            ahead = len(tf.nest.flatten(arguments))
            written = {read[int(old) - ahead]: int(new) for old, new in _ALIAS.findall(text)}
            name = f"{shape}{'-int8' * phase.quantized}.mlir"
            (job / name).write_text(_NO_OP.sub(r"stablehlo.convert \1 : \2", text))
            facts = {"file": name, "rows": rows, "widths": widths, "quantized": phase.quantized}
            programs.append(facts | {"read": read, "written": written})
    shares = np.linspace(0, 1, 2001)
    schedule = [schedules.scheduled(settings, x, x * recipe.epochs, 0) for x in shares]
    described = {"settings": settings.flat(), "programs": programs, "schedule": schedule}
    (job / "job.json").write_text(json.dumps(described))


@app.command()
def examples(
    data: Path,
    epoch: Path,
    preset: str = "base",
    seed: int = 0,
    early: Annotated[list[str] | None, typer.Option(help="A corpus to end without.")] = None,
    part: Annotated[tuple[int, int], typer.Option(help="Do part i, from 0, of n.")] = (0, 1),
) -> None:
    """Write an epoch of the data folder's mixture, augmented once, and its first dev set."""
    folder, settings = DataFolder(data), Settings.from_preset(preset).override({"seed": seed})
    mixtures = {"train": folder.facts()["weights"] | dict.fromkeys(early or (), 0)}
    if early:
        mixtures["early"] = {"*": 0} | dict.fromkeys(early, 1)
    epoch.mkdir(parents=True, exist_ok=True)

    def write(name: str, sides: Any) -> None:
        """Sources and targets take turns, and each ends with `EOS`."""
        with lzma.open(epoch / f"{name}.ids.xz", "wb", preset=0) as file:
            for rows in (np.concatenate(batch, axis=1) for batch in sides):
                file.write(rows[rows > 0].astype(">u2").tobytes())

    for name, mixture in mixtures.items():
        prepared = PreparedData(folder, folder, mixture, settings)
        numbers = np.array_split(range(prepared.mixture.maxi_batches), part[1])[part[0]]
        with prepared.batches, concurrent.futures.ThreadPoolExecutor(1) as writer:
            for number in tqdm.tqdm(numbers.tolist(), name):
                writer.submit(write, f"{name}-{number:04}", prepared.batches[number])
    dev = [(f" {x}", f" {y}") for x, y in next(iter(prepared.dev.values()))]
    sides = Tokenizers(prepared.assets.source, prepared.assets.vocabulary)(dev)
    if not part[0]:
        write("dev", [[next(side.padded([np.arange(len(dev))])) for side in sides]])


@app.command()
def export(
    data: Path,
    job: Path,
    model: Path,
    changes: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    """Make a model folder of the weights that `train.py` left in the job."""
    settings = Settings.from_stored(json.loads((job / "job.json").read_bytes())["settings"])
    settings = settings.override(dict(change.split("=") for change in changes or ()))
    assets, values = TextAssets.read(data), dict(np.load(job / "trained.npz"))
    network = build(settings.model, *assets.sizes)
    weights.assign(weights.named_weights(network), values)
    languages, facts = languages_of(DataFolder(data).facts()), json.loads(str(values["facts"]))
    publish(TrainedModel(network, assets, settings, languages, training=facts), model)


if __name__ == "__main__":
    app()
