"""`gnmt-tf translate`."""

import contextlib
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
from gnmt_tf.documents.document import translate_document
from gnmt_tf.documents.encoding import require_text
from gnmt_tf.documents.files import read_whole, replacing
from gnmt_tf.documents.formats import Format, format_of, naming
from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_ROW_BYTES, Status
from gnmt_tf.runtime.local import Runtime
from gnmt_tf.runtime.markup import PlainTranslator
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
    input_file: Annotated[
        Path | None, typer.Option("--input", "-i", help="A text file, a document or a folder.")
    ] = None,
    output_file: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write here, not to stdout.")
    ] = None,
    format: Annotated[
        Format | None,
        typer.Option(case_sensitive=False, help="The input's. By default, its extension decides."),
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
    """Translate text, one line out for each line in, or a document, or a folder of them."""
    if text and input_file:
        raise UserError("give texts or -i, not both")
    folder = input_file is not None and input_file.is_dir()
    if folder and not output_file:
        raise UserError(f"{input_file} is a folder: give -o a folder for its translation")
    if input_file and not folder and not format:
        with naming(input_file):
            format = format_of(input_file.name)
    document = not text and (folder or format not in (None, Format.TEXT))
    if document and (as_json or align or n_best != 1):
        raise UserError("--json, --align and --n-best are for lines: add --format text")
    translator = Translator.load(model, runtime=runtime, timeout=timeout, ca_file=ca_file)
    terms = None
    if glossary:
        from gnmt_tf.corpus.glossary import read_glossary

        terms = read_glossary(glossary, translator.languages)
    search: dict[str, Any] = {"beam": beam, "alpha": alpha, "beta": beta, "glossary": terms}
    if document:
        if _translate_documents(translator, input_file, output_file, format, search):
            raise typer.Exit(1)
        return
    search |= {"format": format or Format.TEXT, "n_best": n_best, "align": align}
    translator.translate([], **search)  # refuses bad options before input comes
    batches = [list(map(os.fsencode, text))] if text else _read(input_file, output_file)
    number, flagged = 0, False
    with _output(output_file) as output:
        for batch in batches:
            for result in translator.translate(batch, **search):
                number += 1
                output.write(f"{_format(result, as_json, n_best, align)}\n".encode())
                if result.status:
                    flagged = True
                    log.warning("line %d: %s", number, _EXPLANATIONS[result.status])
            output.flush()
    if flagged:
        raise typer.Exit(1)


def _translate_documents(
    translator: Translator,
    source: Path | None,
    target: Path | None,
    format: Format | None,
    search: dict[str, Any],
) -> Status:
    shape = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm.tqdm(total=1, bar_format=shape, disable=None, leave=False) as bar:

        def progress(share: float) -> None:
            bar.update(share - bar.n)

        if source and target:
            return translator.translate_file(source, target, format, progress=progress, **search)
        run = PlainTranslator(translator.translate, **search)
        with _input(source) as stream, naming(source or "stdin"):
            data = read_whole(stream)
            data = translate_document(data, str(format), run, translator.languages, progress)
    with _output(target) as output:
        output.write(data)
    return run.status


def _read(path: Path | None, output: Path | None) -> Iterator[list[bytes]]:
    with _input(path) as stream:
        if path:
            with naming(path):
                require_text(cast(io.BufferedReader, stream).peek())
        # A bar would get mixed up with translations that go to the terminal.
        hidden = not stream.seekable() or (output is None and sys.stdout.isatty())
        size = os.fstat(stream.fileno()).st_size
        with tqdm.tqdm(total=size, unit="B", unit_scale=True, disable=hidden or None) as bar:
            for batch in line_batches(cast(io.BufferedIOBase, stream), str(path or "stdin")):
                yield batch
                if not hidden:
                    bar.update(stream.tell() - bar.n)


def _input(path: Path | None) -> contextlib.AbstractContextManager[IO[bytes]]:
    return path.open("rb") if path else contextlib.nullcontext(sys.stdin.buffer)


def _output(path: Path | None) -> contextlib.AbstractContextManager[IO[bytes]]:
    return replacing(path) if path else contextlib.nullcontext(sys.stdout.buffer)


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
