"""The papers' comparisons in miniature, on Multi30k English to German. Run it again to resume."""

import itertools
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from processes import COMMAND

from gnmt_tf import Translator
from gnmt_tf.corpus.references import ReferenceSet
from gnmt_tf.folder import versions
from gnmt_tf.reports import metrics, plots
from gnmt_tf.reports.tables import table
from gnmt_tf.workflows.evaluate import evaluate
from gnmt_tf.workflows.export import export
from gnmt_tf.workflows.plot_results import by_length
from gnmt_tf.workflows.tune import tune

_PARTS = ("test_2016_flickr", "val")

# A narrower `small`, in float, with an exact search and no augmentation.
BASE = {
    **{"units": 128, "bidirectional_units": 64, "readout_units": 256, "encoder_layers": 2},
    **{"vocabulary_size": 8000, "max_pieces": 256, "augment": False},
    **{"epochs": 6, "batch_tokens": 1500, "evaluations": 2, "quantize": 0},
    **{"shortlist": 0, "threshold": 0},
}
_DEEP = {"encoder_layers": 8, "decoder_layers": 8, "epochs": 3}
_SEQ2SEQ = {"architecture": "seq2seq", "cell": "lstm"}
RUNS: dict[str, dict[str, Any]] = {
    "gnmt": {},
    "seq2seq": _SEQ2SEQ,
    "word": {"segmenter": "word"},
    # As many sentences in a batch as the others have.
    "char": {"segmenter": "char", "batch_tokens": 7000},
    "mixed": {"segmenter": "mixed"},
    "deep": _DEEP,
    "deep-plain": _DEEP | {"residual_from": 99},
    "seq2seq-forward": _SEQ2SEQ | {"reverse_source": False},
    "rnn-encdec": {"architecture": "rnn-encdec"},
    "gru": {"cell": "gru"},
    "seed-1": {"seed": 1},
    "seed-2": {"seed": 2},
}


def _train(data: Path, run: Path) -> None:
    command = ["train", data / "train.en.gz", data / "train.de.gz", "-o", run]
    command += ["--dev", data / "val.en.gz", "--dev", data / "val.de.gz"]
    command += [f"--set={key}={value}" for key, value in (BASE | RUNS[run.name]).items()]
    subprocess.run([*COMMAND, *command], check=True, stdout=sys.stderr)


def _compare(title: str, test: list[Path], systems: dict[str, Translator]) -> None:
    """Each system beside the first."""
    first, rows = next(iter(systems.values())), []
    for name, system in systems.items():
        result = evaluate(test, system, against=None if system is first else first)
        p_value = result.against[0].p_value if result.against else None
        shown = "< 0.01" if p_value and p_value < 0.01 else p_value and f"{p_value:.2f}"
        rows.append([name, result.bleu.value, result.chrf.value, shown])
    print(f"## {title}\n\n{table(['', 'BLEU', 'chrF', 'p'], rows)}\n", flush=True)


def _searches(test: list[Path], systems: dict[str, Translator], beams: Sequence[int]) -> None:
    references, rows = ReferenceSet(test), []
    for (name, system), beam in itertools.product(systems.items(), beams):
        system.translate(references.sources[:50], beam=beam)
        began = time.perf_counter()
        texts = [one.text for one in system.translate(references.sources, beam=beam)]
        seconds = time.perf_counter() - began
        rows.append([name, beam, metrics.bleu(texts, references.references, "de").value, seconds])
    print(f"{table(['', 'Beam', 'BLEU', 'Seconds'], rows)}\n", flush=True)


def _exported(folder: Path, sources: list[Path], **settings: Any) -> Translator:
    if not versions(folder):
        export(sources, folder, settings=settings)
    return Translator.load(folder)


def main(
    data: Annotated[
        Path, typer.Argument(help="Has train, val and test_2016_flickr .en.gz, .de.gz.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Gets the runs and pictures.")],
) -> None:
    """Train what is missing, then print the tables and draw the pictures."""
    for name in RUNS:
        _train(data, output / name)
    runs = {name: Translator.load(output / name) for name in RUNS}
    test, dev = ([data / f"{part}.{x}.gz" for x in ("en", "de")] for part in _PARTS)
    seeds = ["gnmt", "seed-1", "seed-2"]
    runs["ensemble"] = _exported(output / "ensemble", [output / name for name in seeds])
    for title, names in {
        "Source order": ["seq2seq-forward", "seq2seq"],
        "Attention": ["seq2seq", "rnn-encdec", "gnmt"],
        "Residual connections": ["deep-plain", "deep"],
        "Segmenters": ["gnmt", "mixed", "char", "word"],
        "Cells": ["gnmt", "gru"],
        "Ensemble": [*seeds, "ensemble"],
    }.items():
        _compare(title, test, {name: runs[name] for name in names})

    print("## Beam size\n")
    _searches(test, {name: runs[name] for name in ("gnmt", "ensemble")}, (1, 2, 4, 12))
    print("## Pruning\n")
    pruning = {
        f"margin {margin}": _exported(
            output / f"margin-{margin}", [output / "gnmt"], margin=margin, beam=12
        )
        for margin in (0, 3)
    }
    _searches(test, pruning, [12])
    tuning = tune(dev, output / "gnmt", beams=[4])
    print(f"## Alpha and beta, on dev\n\n{tuning.tables()}")
    plots.save(tuning.heat_map(), output / "grid.png")
    three = {name: runs[name] for name in ("gnmt", "seq2seq", "seq2seq-forward")}
    plots.save(by_length(test, three), output / "length.png")


if __name__ == "__main__":
    typer.run(main)
