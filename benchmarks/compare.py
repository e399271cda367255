"""Times gnmt-tf beside a CTranslate2 model, text to text, and prints a Markdown table.

Each engine lives in its own process, which gives its peak memory. They take turns on slices of the
text, so that a change in the machine's speed falls on all alike.
"""

import multiprocessing
import random
import resource
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import engines
import typer
from more_itertools import divide

from gnmt_tf import metrics

_TURNS = 5
_engine: engines.Engine


def _start(name: str, *arguments: Any) -> None:
    global _engine
    _engine = getattr(engines, name)(*arguments)
    _engine(["This is a warm-up sentence."] * 64)


def _timed(batches: list[list[str]]) -> tuple[float, list[str]]:
    began = time.perf_counter()
    outputs = [line for batch in batches for line in _engine(batch)]
    return time.perf_counter() - began, outputs


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8").removesuffix("\n").split("\n")


def main(
    peer: Annotated[str, typer.Argument(help="A CTranslate2 folder with a SentencePiece *.model.")],
    short: Annotated[tuple[Path, Path], typer.Option(help="Short sentences and references.")],
    long: Annotated[tuple[Path, Path], typer.Option(help="Long sentences and references.")],
    model: Annotated[str | None, typer.Option(help="Ours. The default is the shipped one.")] = None,
    beam: Annotated[int, typer.Option(help="The peer's beam; make it our model's.")] = 4,
    prefix: Annotated[str, typer.Option(help="Goes in front of the peer's input.")] = "",
    singles: Annotated[int, typer.Option(help="Lines to time one at a time.")] = 500,
    bulk: Annotated[int | None, typer.Option(help="Lines in bulk. The default is all.")] = None,
    use_float: Annotated[bool, typer.Option("--float", help="SavedModel and float32.")] = False,
) -> None:
    """Compare speed, BLEU, output length and peak memory."""
    starts = {
        "gnmt-tf": ("ours", model, "savedmodel" if use_float else "litert"),
        "CTranslate2": ("ctranslate2", peer, "float32" if use_float else "int8", beam, prefix),
    }
    spawn = multiprocessing.get_context("spawn")
    workers = {name: ProcessPoolExecutor(1, spawn, _start, start) for name, start in starts.items()}
    for worker in workers.values():
        worker.submit(_peak_megabytes).result()

    print("| Lines | Engine | One at a time | In bulk | BLEU | Length / reference | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    for label, files in {"short": short, "long": long}.items():
        pairs = list(zip(*map(_lines, files), strict=True))
        random.Random(0).shuffle(pairs)
        sources, references = map(list, zip(*pairs[:bulk], strict=True))
        few = sources[:singles]
        single, many, outputs = Counter(), Counter(), defaultdict(list)
        for some, part in zip(divide(_TURNS, few), divide(_TURNS, sources), strict=True):
            lone, together = [[line] for line in some], [list(part)]
            for name, worker in workers.items():
                single[name] += worker.submit(_timed, lone).result()[0]
                seconds, lines = worker.submit(_timed, together).result()
                many[name] += seconds
                outputs[name] += lines
        for name, worker in workers.items():
            bleu = metrics.bleu(outputs[name], references, None).value
            length = sum(map(len, outputs[name])) / sum(map(len, references))
            print(
                f"| {label} | {name} | {len(few) / single[name]:.0f}/s "
                f"| {len(sources) / many[name]:.0f}/s | {bleu:.1f} | {length:.2f} "
                f"| {worker.submit(_peak_megabytes).result():.0f} |"
            )
        ours, theirs = workers
        ratios = (f"**{times[theirs] / times[ours]:.2f}x**" for times in (single, many))
        print(f"| {label} | ratio | {' | '.join(ratios)} | | | |", flush=True)


if __name__ == "__main__":
    typer.run(main)
