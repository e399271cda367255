"""TSV, CSV and their relatives."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from more_itertools import consume, peekable

from gnmt_tf.corpus import columns
from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.source import Row, Source
from gnmt_tf.errors import UserError

_SEPARATORS = {"\t": "tab", " ||| ": "|||", ";": "semicolon", "|": "bar", ",": "comma"}
_HEAD_LINES = 200
_TITLE_ROWS = 10
_CELL_LINES = 20
_QUOTED = re.compile(r'"([^"]|"")*"')

Record = tuple[int, list[str]]


def has_tabs(file: File) -> bool:
    """Whether most of the first lines hold a tab."""
    head = [line for line in file.lines[:_HEAD_LINES] if line.strip()]
    return 2 * sum("\t" in line for line in head) >= len(head) > 0


def read_table(file: File, wanted: Languages | None) -> Source:
    """Find the separator, skip titles and a header, and pick two columns."""
    head = file.lines[:_HEAD_LINES]
    if not head:
        raise UserError(f"{file.name} is empty")
    if len(head) == 1 and "\r" in head[0].strip():
        raise UserError(f"{file.name}, line 1: lines end in CR alone; save it with LF or CRLF")
    separator, width = _layout(file, head)
    records = peekable(
        r for r in _records(file.lines, separator, file.name) if "".join(r[1]).strip()
    )
    chosen = None
    for skipped, (line, cells) in enumerate(records[:_TITLE_ROWS], start=1):
        if chosen := columns.by_heading(cells, wanted, f"{file.name}, line {line}"):
            consume(records, skipped)
            break
    description = f"{_SEPARATORS[separator]}-separated" + (
        f", header on line {line}" if chosen else ""
    )
    full = [cells for _, cells in records[:_HEAD_LINES] if len(cells) == width]
    source, target, languages = chosen or columns.by_content(full)

    def rows() -> Iterator[Row]:
        for line, cells in records:
            # Commas and the like also occur in text, so a cell too many shifts the columns.
            spilled = separator != "\t" and "".join(cells[width:]).strip()
            if spilled or len(cells) <= max(source, target):
                yield Row(line, "", "", "wrong number of columns")
            else:
                yield Row(line, cells[source], cells[target])

    description += f", columns {source + 1} and {target + 1}"
    return Source(file.name, description, languages, rows())


def _layout(file: File, head: list[str]) -> tuple[str, int]:
    """The separator that cuts the first lines most evenly, and how many columns it gives."""
    fits, tabbed = {}, has_tabs(file)
    for separator in ["\t"] if tabbed else _SEPARATORS:
        records = _records(head, separator, file.name, strict=False)
        # A cell that runs past the last line ends in a line break, and tells nothing.
        whole = (cells for _, cells in records if "".join(cells).strip())
        widths = [len(cells) for cells in whole if not cells[-1].endswith("\n")]
        titles = len(list(itertools.takewhile((1).__eq__, widths[: len(widths) // 2])))
        for width, rows in Counter(w for w in reversed(widths) if w > 1).most_common(1):
            fits[separator, width] = 1 if tabbed else rows / (len(widths) - titles)
    best = [layout for layout, fit in fits.items() if fit == max(fits.values()) >= 0.7]
    if not best:
        raise UserError(
            f"{file.name}, line 1: expected two columns that tabs, commas, semicolons or ||| "
            "separate; for line-aligned text, give both files"
        )
    return best[0]


def _records(
    lines: Iterable[str], separator: str, name: str, *, strict: bool = True
) -> Iterator[Record]:
    """Each row's first line number and its cells."""
    lines = (line.replace("\r", " ") for line in lines)
    if separator == "\t":
        yield from _tab_records(peekable(lines))
    elif len(separator) > 1:
        yield from enumerate((line.split(separator) for line in lines), start=1)
    else:
        ended = (line + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)
        first = 1
        try:
            for cells in reader:
                yield first, cells
                first = reader.line_num + 1
        except csv.Error as error:
            raise UserError(
                f"{name}, line {first}: a quotation mark is unbalanced ({error})"
            ) from None


def _tab_records(lines: "peekable[str]") -> Iterator[Record]:
    """In most TSV files a quotation mark is text, but spreadsheets quote as in CSV.

    Quoting is undone where it had a purpose (a quote, tab or line break inside), or is everywhere.
    """
    head = [cell for line in lines[:_HEAD_LINES] if "\t" in line for cell in line.split("\t")]
    worded = [cell for cell in head if re.search(r"[^\W\d]", cell)]
    all_quoted = sum(bool(_QUOTED.fullmatch(cell)) for cell in worded) > 0.9 * len(worded) > 1
    number = 1
    for line in lines:
        cells, used = line.split("\t"), 1
        if any(cell.startswith('"') for cell in cells):
            ahead = [line, *lines[:_CELL_LINES]]
            reader = csv.reader((text + "\n" for text in ahead), delimiter="\t", strict=True)
            try:
                parsed = next(reader)
            except csv.Error:
                parsed = []
            spanned = ahead[: reader.line_num]
            if reader.line_num > 1:
                purposeful = not all("\t" in text for text in spanned if text.strip())
            else:
                purposeful = any(cell.startswith('"') and '""' in cell for cell in cells)
                purposeful |= len(parsed) < len(cells)
            if len(parsed) > 1 and (all_quoted or purposeful):
                cells, used = parsed, len(spanned)
        consume(lines, used - 1)
        yield number, cells
        number += used
