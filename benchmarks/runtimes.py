"""Times one model's exported files against each other, one sentence at a time."""

from functools import partial
from pathlib import Path

import engines
import typer
from turns import Contest

from gnmt_tf.corpus.references import read_lines


def main(model: str, text: Path, lines: int = 20) -> None:
    """Print the mean time and output length over lines taken evenly from `text`."""
    every = read_lines(text)
    calls = [[line] for line in every[:: max(len(every) // lines, 1)][:lines]]
    makers = {name: partial(engines.ours, model, name) for name in ("savedmodel", "litert")}
    contest = Contest(makers, calls[:2])
    timings = contest.time(calls)
    print("| Runtime | ms a line | Speed-up | Characters a line | Peak MB |\n|---|---|---|---|---|")
    for name, timing in timings.items():
        print(
            f"| {name} | {1000 * timing.seconds / len(calls):,.1f} "
            f"| {timings['savedmodel'].seconds / timing.seconds:.2f}x "
            f"| {sum(len(line) for [line] in timing.results) / len(calls):.0f} "
            f"| {contest.peak_megabytes(name):,.0f} |"
        )


if __name__ == "__main__":
    typer.run(main)
