"""`gnmt-tf translate`."""

import contextlib
import functools
import io
import json
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated, Any, cast

import tqdm
import typer

from gnmt_tf.cli import options
from gnmt_tf.corpus.lines import line_batches
from gnmt_tf.errors import UserError
from gnmt_tf.formats import atomic
from gnmt_tf.formats.limits import MAX_ROW_BYTES, Status
from gnmt_tf.runtime.local import Runtime
from gnmt_tf.runtime.translation import Translation
from gnmt_tf.runtime.translator import Translator

log = logging.getLogger(__name__)

_EXPLANATIONS = {
    Status.TOO_LONG: f"too long (over {MAX_ROW_BYTES // 1024} KB), left empty",
    Status.CUT_SHORT: "the translation was cut short at its length limit",
    Status.INVALID_UTF8: "not UTF-8 text, left empty",
}


def translate(
    text: Annotated[
        list[str] | None, typer.Argument(help="Texts. With none, and no -i, stdin is read.")
    ] = None,
    input_file: Annotated[Path | None, typer.Option("--input", "-i", help="A UTF-8 file.")] = None,
    output_file: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write here, not to stdout.")
    ] = None,
    model: options.ModelOrAddress = None,
    beam: options.Beam = None,
    n_best: Annotated[int, typer.Option(help="Give this many translations of each line.")] = 1,
    alpha: Annotated[float | None, typer.Option(help="Length normalisation's strength.")] = None,
    beta: Annotated[float | None, typer.Option(help="The coverage penalty's strength.")] = None,
    align: Annotated[
        bool, typer.Option("--align", help="Write JSON, with word alignments.")
    ] = False,
    glossary: options.Glossary = None,
    as_json: options.Json = False,
    runtime: options.RuntimeChoice = Runtime.AUTO,
    timeout: options.Timeout = None,
    ca_file: options.CaFile = None,
) -> None:
    """Translate text: one line out for each line in."""
    if text and input_file:
        raise UserError("give texts or -i, not both")
    translator = Translator.load(model, runtime=runtime, timeout=timeout, ca_file=ca_file)
    terms = None
    if glossary:
        from gnmt_tf.corpus.glossary import read_glossary

        terms = read_glossary(glossary, translator.languages)
    run = functools.partial(
        translator.translate,
        beam=beam,
        n_best=n_best,
        alpha=alpha,
        beta=beta,
        align=align,
        glossary=terms,
    )
    run([])  # refuses bad options before input comes
    batches = [list(map(os.fsencode, text))] if text else _read(input_file, output_file)
    number, flagged = 0, False
    with _opened(output_file) as output:
        for batch in batches:
            for result in run(batch):
                number += 1
                output.write(f"{_format(result, as_json, n_best, align)}\n".encode())
                if result.status:
                    flagged = True
                    log.warning("line %d: %s", number, _EXPLANATIONS[result.status])
            output.flush()
    if flagged:
        raise typer.Exit(1)


def _read(path: Path | None, output: Path | None) -> Iterator[list[bytes]]:
    with path.open("rb") if path else contextlib.nullcontext(sys.stdin.buffer) as stream:
        # A bar would get mixed up with translations that go to the terminal.
        hidden = not stream.seekable() or (output is None and sys.stdout.isatty())
        size = os.fstat(stream.fileno()).st_size
        with tqdm.tqdm(total=size, unit="B", unit_scale=True, disable=hidden or None) as bar:
            for batch in line_batches(cast(io.BufferedIOBase, stream), str(path or "stdin")):
                yield batch
                if not hidden:
                    bar.update(stream.tell() - bar.n)


@contextlib.contextmanager
def _opened(path: Path | None) -> Iterator[IO[bytes]]:
    """A regular file is replaced only at the end, so it may also be the input."""
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
    else:
        with atomic.publish(path.resolve()) as staged, staged.open("wb") as file:
            if path.exists():
                staged.chmod(path.stat().st_mode)
            yield file


def _format(result: Translation, as_json: bool, n_best: int, align: bool) -> str:
    if not as_json and not align:
        return "\t".join(one.text for one in (result, *result.alternatives))
    record: dict[str, Any] = {
        "text": result.text,
        "score": result.score,
        "confidence": result.confidence,
    }
    record["status"] = str(result.status)
    if n_best > 1:
        record["alternatives"] = [{"text": a.text, "score": a.score} for a in result.alternatives]
    if align:
        record["alignment"] = [[[x.start, x.stop] for x in link] for link in result.alignment]
    return json.dumps(record, ensure_ascii=False)
