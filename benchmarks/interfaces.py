"""Times the included model through every interface, on small and large input."""

import json
import random
import runpy
import tempfile
import time
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import engines
import typer
from more_itertools import chunked
from processes import Cost, measure, serving
from turns import Contest

from gnmt_tf import Translator
from gnmt_tf.corpus.references import read_lines
from gnmt_tf.folder import ModelFolder

_SINGLES = 200
_REQUEST_LINES = 1000


def _bare_tflite() -> engines.Engine:
    wrapper = runpy.run_path(str(Path(__file__).parent.parent / "serving/device/translator.py"))
    translator = wrapper["Translator"](str(ModelFolder.find().tflite_file))
    return lambda lines: [translator.translate(line).text for line in lines]


def _rest(address: str) -> engines.Engine:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(lines: list[str]) -> list[str]:
        body = json.dumps({"inputs": lines}).encode()
        with direct.open(f"http://{address}/v1/models/en-fr:predict", body) as answer:
            return json.load(answer)["outputs"]["translation"]

    return lambda lines: [text for part in chunked(lines, _REQUEST_LINES) for text in ask(part)]


def _scorer() -> Callable[[Any], Any]:
    return Translator.load().score


def _row(name: str, first: str, each: str, large: float, rows: int, megabytes: float) -> None:
    rate = f"{rows / large:,.0f}" if rows else ""
    print(f"| {name} | {first} | {each} | {large:.1f} | {rate} | {megabytes:,.0f} |", flush=True)


def _time_call(name: str, make: Callable[[], Any], rows: list[Any]) -> None:
    began = time.perf_counter()
    with Contest({name: make}, [rows[:1]]) as contest:
        first = time.perf_counter() - began
        large = contest.time([rows])[name].seconds
        singles = contest.time([[row] for row in rows[:_SINGLES]])[name].seconds
        each, megabytes = f"{1000 * singles / _SINGLES:.1f}", contest.peak_megabytes(name)
    _row(name, f"{first:.1f}", each, large, len(rows), megabytes)


def _time_command(name: str, small: Cost, large: Cost, rows: int) -> None:
    _row(f"`gnmt-tf {name}`", f"{small.seconds:.1f}", "", large.seconds, rows, large.peak_megabytes)


def main(
    sources: Path,
    references: Path,
    corpus: Annotated[Path, typer.Argument(help="A large TSV, for `corpus`.")],
) -> None:
    """Print a Markdown table. The large input is the whole test set, shuffled."""
    pairs = list(zip(read_lines(sources), read_lines(references), strict=True))
    random.Random(0).shuffle(pairs)
    lines = [source for source, _ in pairs]
    print("| Interface | Start and one line, s | Each further line, ms | Large input, s ", end="")
    print("| Lines a second | Peak MB |\n|---|---|---|---|---|---|")

    with serving() as server:
        for name, make in {
            "`Translator`": partial(engines.ours, None, "auto"),
            "`.tflite`, Python wrapper, one thread": _bare_tflite,
            "SavedModel": partial(engines.ours, None, "savedmodel"),
            "XLA": partial(engines.ours, None, "xla"),
            "gRPC": partial(engines.ours, f"grpc://{server.grpc}/en-fr", "auto"),
            "REST": partial(_rest, server.rest),
        }.items():
            _time_call(name, make, lines)
    _time_call("`Translator.score`", _scorer, pairs)

    with tempfile.TemporaryDirectory() as scratch:
        one, terms = Path(scratch, "one.tsv"), Path(scratch, "terms.tsv")
        one.write_text("\t".join(pairs[0]), "utf-8")
        words = sorted({word for line in lines for word in line.split() if word.isalpha()})
        terms.write_text("".join(f"{word}\t{word}\n" for word in words), "utf-8")
        size = corpus.read_bytes().count(b"\n")
        for name, small, large, rows in [
            ("translate", lines[:1], ["-i", sources], len(lines)),
            ("score", [one], [sources, references], len(lines)),
            ("corpus", [one], [corpus], size),
            ("export", ["-o", scratch], ["-o", scratch, "--glossary", terms], 0),
        ]:
            _time_command(name, measure(name, *small), measure(name, *large), rows)


if __name__ == "__main__":
    typer.run(main)
