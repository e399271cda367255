"""Times the commands on a text and on ten times as much, with each one's peak memory."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer
from processes import measure

from gnmt_tf.corpus.reader import Corpus


def _measure(label: str, *arguments: object) -> None:
    print("| {} | {:.1f} | {:.0f} |".format(label, *measure(*arguments)), flush=True)


def main(
    corpus: Annotated[list[str] | None, typer.Option(help="Pairs for corpus and prepare.")] = None,
    text: Annotated[Path | None, typer.Option(help="Lines for translate.")] = None,
) -> None:
    """Print a Markdown table. The memory is the main process's."""
    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "input.tsv")
            if corpus:
                with path.open("w", encoding="utf-8") as file:
                    # A letter in front keeps the copies from being dropped as duplicates.
                    rows = ((c, row) for c in "ABCDEFGHIJ"[:copies] for _, row in Corpus(corpus))
                    count = sum(
                        bool(file.write(f"{c} {r.source}\t{c} {r.target}\n")) for c, r in rows
                    )
                _measure(f"`corpus`, {count:,} pairs", "corpus", path)
                _measure(
                    f"`prepare`, {count:,} pairs", "prepare", path, "-o", Path(scratch, "data")
                )
            if text:
                path.write_bytes(text.read_bytes() * copies)
                count = text.read_bytes().count(b"\n") * copies
                _measure(f"`translate`, {count:,} lines", "translate", "-i", path)


if __name__ == "__main__":
    typer.run(main)
