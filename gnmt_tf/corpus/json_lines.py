"""JSON Lines as Hugging Face lays it out, {"translation": {"en": ..., "fr": ...}}, or flat."""

import json
from collections.abc import Iterator
from typing import Any

from more_itertools import peekable

from gnmt_tf.corpus import columns
from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import Languages, choose
from gnmt_tf.corpus.source import Row, Source
from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_ROW_BYTES


def read_json_lines(file: File, wanted: Languages | None) -> Source:
    """The first record's keys name the languages."""
    records = peekable(_records(file))
    if not records:
        raise UserError(f"{file.name} is empty")
    line, first = records.peek()
    keys, where = list(first), f"{file.name}, line {line}"
    if chosen := columns.by_heading(keys, wanted, where):
        source, target, languages = keys[chosen.source], keys[chosen.target], chosen.languages
    else:
        source, target = languages = choose(keys, wanted, where)

    def rows() -> Iterator[Row]:
        for line, record in records:
            if not record:
                yield Row(line, "", "", "too long")
                continue
            for key in (source, target):
                if not isinstance(record.get(key, 0), str | None):
                    raise UserError(f"{file.name}, line {line}: no text under {key!r}")
            yield Row(line, record[source] or "", record[target] or "")

    return Source(file.name, "JSON Lines", languages, rows())


def _records(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's texts by key; nothing for a line past the limit."""
    for number, line in enumerate(file.lines, start=1):
        if len(line.encode(errors="replace")) > MAX_ROW_BYTES:
            yield number, {}
        elif line.strip():
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if not (isinstance(record, dict) and record):
                raise UserError(f"{file.name}, line {number}: expected one JSON object a line")
            nested = record.get("translation")
            yield number, nested if isinstance(nested, dict) else record
