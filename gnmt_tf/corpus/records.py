"""JSON, JSON Lines and Parquet, flat or as Hugging Face has them: {"translation": {"en": ...}}."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from more_itertools import spy

from gnmt_tf.corpus import columns
from gnmt_tf.corpus.files import HEAD_LINES, File
from gnmt_tf.corpus.source import Request, Row, Source
from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_ROW_BYTES

MAX_RECORD_CHARACTERS = 1 << 20
_SPACE = re.compile(r"\s*")
_PARQUET_ROWS = 1024

Records = Iterator[tuple[int, Any]]
"""Each with the number of its line or row. None stands for one that is too long to parse."""


def read_json(file: File, request: Request) -> Source:
    """A record on each line, or one array of records."""
    passed_over = Counter[str]()
    start = file.stream.peek(64).removeprefix(codecs.BOM_UTF8).lstrip()
    if re.match(rb"\[" if file.path.suffix == ".json" else rb"\[\s*{", start):
        return _read(file.name, "JSON", _array(file), request, passed_over)
    return _read(file.name, "JSON Lines", _lines(file, passed_over), request, passed_over)


def read_parquet(file: File, request: Request) -> Source:
    """A row's number stands for its line."""
    import pyarrow.parquet

    def records() -> Records:
        try:
            table = pyarrow.parquet.ParquetFile(file.stream, buffer_size=1 << 20, pre_buffer=False)
            batches = table.iter_batches(_PARQUET_ROWS, use_threads=False)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)
        except (pyarrow.ArrowException, ValueError) as error:
            raise OSError(error) from error

    return _read(file.name, "Parquet", records(), request, Counter())


def _read(
    name: str, kind: str, records: Records, request: Request, passed_over: Counter[str]
) -> Source:
    """The first records' keys are the headings."""
    head, fields = spy(((n, _fields(record, name, n)) for n, record in records), HEAD_LINES)
    fullest = sorted((record or {} for _, record in head), key=len, reverse=True)
    keys = list(dict.fromkeys(key for record in fullest for key in record))
    if not keys:
        raise UserError(f"{name} is empty")
    where = f"{name}, line {head[0][0]}"
    named = request.columns or sum(any(columns.heading(x, request.languages)) for x in keys) > 1
    if len(keys) > columns.MAX_COLUMNS or (len(head) == 1 and not named):
        raise UserError(f'{where}: expected a record for each pair, as in {{"en": …, "fr": …}}')
    sample = [[_shown(record.get(key)) for key in keys] for _, record in head if record]
    chosen = columns.pick(keys, sample, request, where)
    source, target = keys[chosen.source], keys[chosen.target]

    def rows() -> Iterator[Row]:
        for line, record in fields:
            if record is None:
                yield Row(line, "", "", "too long")
            elif source not in record or target not in record:
                yield Row(line, "", "", "missing language")
            elif all(isinstance(record[key], str | None) for key in (source, target)):
                yield Row(line, record[source] or "", record[target] or "")
            else:
                yield Row(line, "", "", "not text")

    return Source(
        name, f"{kind}, keys {source} and {target}", chosen.languages, rows(), passed_over
    )


def _fields(record: Any, name: str, line: int) -> dict[str, Any] | None:
    if isinstance(record, list) and len(record) > 1:
        return {str(number): value for number, value in enumerate(record, start=1)}
    if not isinstance(record, dict | None):
        raise UserError(f"{name}, line {line}: expected a JSON object for each pair")
    nested = record and record.get("translation")
    return nested if isinstance(nested, dict) else record


def _shown(value: Any) -> str:
    """A value as a table's cell. What is no text stands as a number does."""
    return value if isinstance(value, str) else "" if value is None else "0"


def _lines(file: File, passed_over: Counter[str]) -> Records:
    for number, line in enumerate(file.lines(), start=1):
        if len(line.encode(errors="replace")) > MAX_ROW_BYTES:
            yield number, None
        elif not line.strip():
            passed_over["blank"] += 1
        else:
            try:
                yield number, json.loads(line) or {}
            except (ValueError, RecursionError):
                expected = "one JSON object a line, or one array of them"
                raise UserError(f"{file.name}, line {number}: expected {expected}") from None


def _array(file: File) -> Records:
    """One element at a time, from a window that always holds a whole one."""
    blocks = iter(lambda: file.stream.read(MAX_RECORD_CHARACTERS), b"")
    decoded, decoder = codecs.iterdecode(blocks, "utf-8-sig"), json.JSONDecoder()
    text, at, line, expected = "", 0, 1, "["

    def advance(end: int) -> str:
        """Move to the first character from `end` that is no space, and return it."""
        nonlocal text, at, line
        while True:
            end = _SPACE.match(text, end).end()  # type: ignore[union-attr]
            line, at = line + text.count("\n", at, end), end
            if len(text) - at > MAX_RECORD_CHARACTERS or not (more := next(decoded, "")):
                return text[at : at + 1]
            text, at, end = text[at:] + more, 0, 0

    try:
        for mark in iter(lambda: advance(at), "]"):
            if mark != expected:
                raise ValueError
            if advance(at + 1) == "]":
                break
            record, end = decoder.raw_decode(text, at)
            yield line, record or {}
            expected = ","
            advance(end)
        if advance(at + 1):
            raise ValueError
    except UnicodeDecodeError:
        raise UserError(f"{file.name}: not UTF-8 text; save the file as UTF-8") from None
    except (ValueError, RecursionError):
        raise UserError(
            f"{file.name}, line {line}: expected one JSON array, of objects that each have "
            f"at most {MAX_RECORD_CHARACTERS:,} characters"
        ) from None
