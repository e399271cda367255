"""Times gnmt-tf beside CTranslate2 models, text to text, and prints a Markdown table."""

import itertools
import random
from functools import partial
from pathlib import Path
from typing import Annotated

import engines
import typer
from more_itertools import divide
from turns import TURNS, Contest

from gnmt_tf.corpus.references import read_lines
from gnmt_tf.reports import metrics


def main(
    peers: Annotated[
        list[Path], typer.Argument(help="Folders, each with a SentencePiece *.model.")
    ],
    short: Annotated[tuple[Path, Path], typer.Option(help="Short sentences and references.")],
    long: Annotated[tuple[Path, Path], typer.Option(help="Long sentences and references.")],
    model: Annotated[str | None, typer.Option(help="Ours. The default is the shipped one.")] = None,
    beam: Annotated[int, typer.Option(help="The peers' beam; make it our model's.")] = 4,
    prefix: Annotated[str, typer.Option(help="Goes in front of the peers' input.")] = "",
    singles: Annotated[int, typer.Option(help="Lines to time one at a time.")] = 500,
    bulk: Annotated[int | None, typer.Option(help="Lines in bulk. The default is all.")] = None,
    runtime: Annotated[str, typer.Option(help="Ours.")] = "litert",
    compute_types: Annotated[str, typer.Option(help="The peers', with commas.")] = "int8",
) -> None:
    """Compare speed, BLEU, chrF, output length and peak memory. Our speed-up is in brackets."""
    makers = {"gnmt-tf": partial(engines.ours, model, runtime)}
    for peer, kind in itertools.product(peers, compute_types.split(",")):
        makers[f"{peer.name}, {kind}"] = partial(engines.ctranslate2, peer, kind, beam, prefix)
    contest = Contest(makers, [["This is a warm-up sentence."] * size for size in (1, 64)])

    print("| Lines | Engine | One at a time | In bulk | BLEU | chrF | Length / reference ", end="")
    print("| Peak MB |\n|---|---|---|---|---|---|---|---|")
    for label, files in {"short": short, "long": long}.items():
        pairs = list(zip(*map(read_lines, files), strict=True))
        random.Random(0).shuffle(pairs)
        sources, references = map(list, zip(*pairs[:bulk], strict=True))
        single = contest.time([[line] for line in sources[:singles]])
        many = contest.time(list(map(list, divide(TURNS, sources))))
        for name in makers:
            speeds = []
            for timings in (single, many):
                seconds, lines = timings[name].seconds, sum(map(len, timings[name].results))
                ratio = f" (**{seconds / timings['gnmt-tf'].seconds:.2f}x**)" * (name != "gnmt-tf")
                speeds.append(f"{lines / seconds:,.0f}/s{ratio}")
            outputs = [line for lines in many[name].results for line in lines]
            bleu = metrics.bleu(outputs, references, None).value
            chrf = metrics.chrf(outputs, references).value
            length = sum(map(len, outputs)) / sum(map(len, references))
            print(
                f"| {label} | {name} | {' | '.join(speeds)} | {bleu:.1f} | {chrf:.1f} "
                f"| {length:.2f} | {contest.peak_megabytes(name):.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
