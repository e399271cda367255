"""TSV, CSV and their relatives."""

import collections
import csv
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator

from gnmt_tf.corpus import columns
from gnmt_tf.corpus.files import HEAD_LINES, File
from gnmt_tf.corpus.header import find_header
from gnmt_tf.corpus.languages import recognise
from gnmt_tf.corpus.source import Request, Row, Source
from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_ROW_BYTES

SUFFIXES = (".tsv", ".csv", ".tab")
_SEPARATORS = {"\t": "tab", "|||": "|||", ";": "semicolon", "|": "bar", ",": "comma"}
_CELL_LINES = 20
_QUOTED = re.compile(r'"([^"]|"")*"')

Record = tuple[int, list[str]]


def has_columns(file: File) -> bool:
    """Whether a file whose name tells nothing is a table, and not running text."""
    if _share(file, r"\t|\|\|\|") >= 0.5:
        return True
    # In running text, a space follows a comma or a semicolon. Moses joins factors with bars.
    tight = (_share(file, pattern) for pattern in (r"\S\|\S", r";[^\s\d]", r",[^\s\d]"))
    return not recognise(file.path.suffix[1:]) and max(tight) >= 0.9


def _share(file: File, pattern: str) -> float:
    """Of the first lines, those that hold the pattern."""
    head = [line for line in file.head if line.strip()]
    return sum(bool(re.search(pattern, line)) for line in head) / max(1, len(head))


def read_table(file: File, request: Request) -> Source:
    """Find the separator, pass over titles and a header, and pick two columns."""
    if not "".join(file.head).strip():
        raise UserError(f"{file.name} is empty")
    if len(file.head) == 1 and "\r" in file.head[0].strip():
        raise UserError(f"{file.name}, line 1: lines end in CR alone; save it with LF or CRLF")
    separator, passed_over = _separator(file), Counter[str]()
    records = _records(file, file.lines(), separator)
    head = list(itertools.islice(_filled(records, passed_over, file.name), HEAD_LINES))
    if not head:
        raise UserError(f"{file.name} is empty")
    description, where = f"{_SEPARATORS[separator]}-separated", f"{file.name}, line {head[0][0]}"
    header: list[str] = []
    if (place := find_header(head, request, file.name)) is not None:
        (line, header), head = head[place], head[place + 1 :]
        description, where = f"{description}, header on line {line}", f"{file.name}, line {line}"
        passed_over["above the header"] = place
        if not head:
            raise UserError(f"{where}: there are no rows below the header")
    elif not request.columns and _is_prose(file, separator):
        raise _no_columns(file)
    # A spreadsheet pads every row to the widest, so empty cells at the end tell nothing.
    widths = Counter(_width(cells) for _, cells in reversed(head) if _width(cells) > 1)
    usual = max(widths, key=lambda width: (widths[width], -width), default=2)
    width = max(usual, _width(header))
    sample = [(cells + [""] * width)[:width] for _, cells in head if 1 < _width(cells) <= width]
    sample = sample or [[""] * width]
    headings, by_column = header[:width], columns.by_column(sample)
    if header and usual == len(header) + 1 and 0 not in columns.text_columns(by_column):
        headings = ["", *header]  # R writes no heading over its row names
    source, target, languages = columns.pick(headings, sample, request, where)
    last = max(source, target)

    def rows() -> Iterator[Row]:
        for line, cells in itertools.chain(head, records):
            # A separator in a text shifts the columns after it.
            fits = len(cells) == width or (last < len(cells) and _width(cells) <= width)
            if fits and cells[source].strip() and cells != header:
                yield Row(line, cells[source], cells[target])
            elif cells == header or not _width(cells):
                passed_over["repeated header" if _width(cells) else "blank"] += 1
            elif fits:
                yield Row(line, cells[source], cells[target])
            else:
                yield Row(line, "", "", "wrong number of columns")

    description += f", columns {source + 1} and {target + 1}"
    return Source(file.name, description, languages, rows(), passed_over)


def _filled(records: Iterator[Record], passed_over: Counter[str], name: str) -> Iterator[Record]:
    for line, cells in records:
        if _width(cells) > columns.MAX_COLUMNS:
            raise UserError(f"{name}, line {line}: more than {columns.MAX_COLUMNS:,} columns")
        if _width(cells):
            yield line, cells
        else:
            passed_over["blank"] += 1


def _width(cells: list[str]) -> int:
    """Up to the last cell that holds something."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _separator(file: File) -> str:
    """The one that cuts the first lines most evenly."""
    for separator in ("\t", "|||"):
        if _share(file, re.escape(separator)) >= 0.5:
            return separator
    fits = {}
    for separator in _SEPARATORS:
        records = _records(file, file.head, separator, strict=False)
        # A cell that runs past the last line ends in a line break, and tells nothing.
        whole = (cells for _, cells in records if _width(cells))
        widths = [len(cells) for cells in whole if not cells[-1].endswith("\n")]
        titles = len(list(itertools.takewhile((1).__eq__, widths[: len(widths) // 2])))
        for _, rows in Counter(width for width in widths if width > 1).most_common(1):
            fits[separator] = rows / (len(widths) - titles)
    if max(fits.values(), default=0) < 0.7:
        raise _no_columns(file)
    return max(fits, key=lambda separator: fits[separator])


def _is_prose(file: File, separator: str) -> bool:
    """Whether what cuts its lines evenly is just their punctuation."""
    punctuation = separator in (",", ";") and file.path.suffix not in SUFFIXES
    return punctuation and _share(file, rf"{separator}\S") < 0.5


def _no_columns(file: File) -> UserError:
    return UserError(
        f"{file.name}, line 1: expected two columns that tabs, commas, semicolons or ||| "
        "separate; for line-aligned text, give both files"
    )


def _records(
    file: File, lines: Iterable[str], separator: str, *, strict: bool = True
) -> Iterator[Record]:
    """Each row's first line number and its cells."""
    lines = (line.replace("\r", " ") for line in lines)
    if separator == "\t":
        return _tab_records(lines, file.head)
    if separator == "|||":
        return enumerate(([x.strip() for x in line.split(separator)] for line in lines), start=1)
    return _csv_records(lines, separator, file.name, strict)


def _csv_records(lines: Iterable[str], separator: str, name: str, strict: bool) -> Iterator[Record]:
    # An endless line has been cut, perhaps inside quotes, which must not swallow the next rows.
    whole = (x if len(x) <= MAX_ROW_BYTES else x[:MAX_ROW_BYTES].replace('"', " ") for x in lines)
    ended = (line + "\n" for line in whole)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)
    first = 1
    try:
        for cells in reader:
            yield first, cells
            first = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{name}, line {first}: a quotation mark is unbalanced ({error})") from None


def _tab_records(lines: Iterator[str], head: list[str]) -> Iterator[Record]:
    """In most TSV files a quotation mark is text, but spreadsheets quote as in CSV.

    Quoting is undone where it had a purpose (a quote, tab or line break inside), or is everywhere.
    """
    cells = [cell for line in head if "\t" in line for cell in line.split("\t")]
    worded = [cell for cell in cells if re.search(r"[^\W\d]", cell)]
    all_quoted = sum(bool(_QUOTED.fullmatch(cell)) for cell in worded) > 0.9 * len(worded) > 1
    tabs = max(statistics.multimode(x.count("\t") for x in head if "\t" in x), default=1)
    ahead, number = collections.deque[str](), 1
    while (line := ahead.popleft() if ahead else next(lines, None)) is not None:
        cells, used = line.split("\t"), 1
        if '"' in line and (line[0] == '"' or '\t"' in line):
            ahead.extend(itertools.islice(lines, _CELL_LINES - len(ahead)))
            cells, used = _unquoted([line, *ahead], tabs, all_quoted) or (cells, 1)
            for _ in range(used - 1):
                ahead.popleft()
        yield number, cells
        number += used


def _unquoted(lines: list[str], tabs: int, all_quoted: bool) -> tuple[list[str], int] | None:
    """The cells of the row that `lines` begin with and how many lines it takes, if it is quoted.

    A whole row has this many `tabs`.
    """
    reader = csv.reader((line + "\n" for line in lines), delimiter="\t", strict=True)
    try:
        parsed = next(reader)
    except csv.Error:
        return None
    cells = lines[0].split("\t")
    if reader.line_num > 1:
        purposeful = any(x.count("\t") < tabs for x in lines[: reader.line_num] if x.strip())
    else:
        purposeful = any(cell.startswith('"') and '""' in cell for cell in cells)
        purposeful |= len(parsed) < len(cells)
    return (parsed, reader.line_num) if len(parsed) > 1 and (all_quoted or purposeful) else None
