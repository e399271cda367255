"""Which columns of a table, or fields of a record, hold the source and the target."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gnmt_tf.corpus.identification import evidence
from gnmt_tf.corpus.languages import Languages, choose, recognise, same
from gnmt_tf.corpus.source import Request
from gnmt_tf.errors import UserError

Cells = Sequence[str]

MAX_COLUMNS = 1000

_ROLES = {
    **dict.fromkeys(["source", "src", "original", "input", "msgid"], "source"),
    **dict.fromkeys(["target", "tgt", "trg", "translation", "translated", "output"], "target"),
    **dict.fromkeys(["reference", "msgstr"], "target"),
}
_FILLERS = re.compile(r"(text|sentence|word|phrase|segment|string|term)s?")
# Headings of other columns that happen to be language codes.
_SELDOM_LANGUAGES = ("id", "no", "nr")
_LETTER = re.compile(r"[^\W\d_]")
_ADDRESS = re.compile(r"(\w+://|www\.)\S+")
_IDENTIFIER = re.compile(r"(?=.*(\d|[a-z][._/][a-z]))[!-~]+", re.IGNORECASE)
_BOILERPLATE = 16
"""Cells that all begin with this many of the same characters may be a licence or a credit."""
_ROWS_TO_JUDGE = 3


class Heading(NamedTuple):
    """What a cell says of its column, if it is a heading."""

    language: str | None = None
    role: str | None = None
    """`source`, `target`, or `text` for a word such as `Sentence` by itself."""


class Columns(NamedTuple):
    """The numbers of the source's and the target's columns, from 0, and their languages."""

    source: int
    target: int
    languages: Languages | None = None


def heading(cell: str, wanted: Languages | None) -> Heading:
    """Of a cell such as `fr-CA`, `source_text` or `French (Canada)`."""
    cell = cell.strip().casefold()
    if cell in map(str.casefold, wanted or ()):
        return Heading(cell)
    for text in (cell, cell.partition("(")[0]):
        words = [word for word in re.split(r"[\s_/():-]+", text) if word]
        role = next((_ROLES[word] for word in words if word in _ROLES), None)
        rest = [word for word in words if word not in _ROLES and not _FILLERS.fullmatch(word)]
        label = "-".join(rest)
        # `he is` is not Hebrew of Iceland, nor `segment_id` Indonesian.
        other = " ".join(rest) in text if rest[1:] else label in _SELDOM_LANGUAGES and label != cell
        if recognise(label) and not other:
            return Heading(label, role)
        if words and not rest:
            return Heading(None, role or "text")
    return Heading()


def pick(headings: Cells, rows: Sequence[Cells], request: Request, where: str) -> Columns:
    """As asked, or else by the headings, if there are any, or else by the first rows' content."""
    columns = by_column(rows, len(headings))
    found = [heading(cell, request.languages) for cell in headings]
    if request.columns:
        source, target = (_place(one, headings, len(columns), where) for one in request.columns)
        if source == target:
            raise UserError(f"{where}: --columns names column {source + 1} twice")
        a, b = (found[i].language if i < len(found) else None for i in (source, target))
        if not (a and b) or a == b:
            return Columns(source, target)
        if choose([a, b], request.languages, where) != (a, b):
            raise UserError(f"{where}: --columns gives {a} to {b}, but the reverse is wanted")
        return Columns(source, target, (a, b))
    texts = text_columns(columns)
    # A column of numbers or labels, such as `id`, or `source` for a provenance, is no side.
    likely = {
        place: one
        for place, one in enumerate(found)
        if place in texts or (one.language and one.language not in _SELDOM_LANGUAGES)
        if _is_text(columns[place]) or not any(columns[place])
    }
    # Unless no other will do: a pair's sides may be numbers too.
    possible = {i: one for i, one in enumerate(found) if one.language not in _SELDOM_LANGUAGES}
    return (
        _by_heading(likely, request.languages, where)
        or _by_heading(possible, request.languages, where)
        or _by_content(columns, texts, request.languages, where)
    )


def by_column(rows: Sequence[Cells], width: int = 0) -> list[Cells]:
    """The cells of each column, without the spaces around them. There are `width` at least."""
    width = max([width, *map(len, rows)])
    return [[row[i].strip() for row in rows if i < len(row)] for i in range(width)]


def _place(column: int | str, headings: Cells, width: int, where: str) -> int:
    names = [cell.strip().casefold() for cell in headings]
    if isinstance(column, int) and 1 <= column <= width:
        return column - 1
    if isinstance(column, str) and column.casefold() in names:
        return names.index(column.casefold())
    offered = ", ".join(headings) or f"1 to {width}"
    raise UserError(f"{where}: no column {column!r} among its columns ({offered})")


def _by_heading(found: dict[int, Heading], wanted: Languages | None, where: str) -> Columns | None:
    def only(places: list[int], what: str) -> int:
        if len(places) > 1:
            raise _doubt(where, places, f"could each be the {what}")
        return places[0]

    def having(role: str) -> list[int]:
        return [i for i, one in found.items() if one.role == role and not one.language]

    def written_in(label: str) -> int:
        return only([i for i, one in found.items() if one.language == label], f"{label} text")

    ordered = sorted(found.values(), key=lambda one: one.role != "source")
    labels = list(dict.fromkeys(x.language for x in ordered if x.language))
    sources, targets = having("source") or having("text"), having("target")
    asked = [one for one in wanted or () if any(same(one, label) for label in labels)]
    if len(asked) == 2 or (len(labels) > 1 and not having("source")):
        source, target = choose(labels, wanted, where)
        return Columns(written_in(source), written_in(target), (source, target))
    if sources and targets and not asked:
        return Columns(only(sources, "source"), only(targets, "target"))
    if not (labels and (sources or targets)):
        return None
    # One side goes by its role and the other by its language, as in `id,source,fr`.
    unnamed = only(sources + targets, "other side")
    if not wanted:
        named = only([written_in(label) for label in labels], "target")
        return Columns(unnamed, named) if sources else Columns(named, unnamed)
    other = next((one for one in wanted if one not in asked), wanted[0])
    source, target = choose([*labels, other], wanted, where)
    if source == other:
        return Columns(unnamed, written_in(target), (source, target))
    return Columns(written_in(source), unnamed, (source, target))


def _by_content(
    columns: list[Cells], texts: list[int], wanted: Languages | None, where: str
) -> Columns:
    if len(texts) == 2:
        return Columns(texts[0], texts[1])
    if len(texts) > 2:
        seen = {place: evidence(columns[place]).language or "" for place in texts} if wanted else {}
        sides = [[place for place in seen if same(seen[place], one)] for one in wanted or ()]
        if [len(places) for places in sides] == [1, 1] and sides[0] != sides[1]:
            return Columns(sides[0][0], sides[1][0])
        raise _doubt(where, texts, "all hold text")
    # Two columns of numbers or codes are still pairs, but an identifier beside a text is not.
    alike = not texts or len(columns[0]) < _ROWS_TO_JUDGE
    if len(columns) == 2 and alike and not any(_mostly(_ADDRESS, cells) for cells in columns):
        return Columns(0, 1)
    found = f"only column {texts[0] + 1}" if texts else "no column"
    raise UserError(f"{where}: {found} holds text; if it has pairs, give --columns SRC TGT")


def _doubt(where: str, places: Sequence[int], problem: str) -> UserError:
    *most, last = [str(place + 1) for place in places[:10]] + ["more"] * (len(places) > 10)
    numbers = f"{', '.join(most)} and {last}"
    return UserError(
        f"{where}: columns {numbers} {problem}; choose with --columns SRC TGT, "
        "or head each side with its language"
    )


def text_columns(columns: Sequence[Cells]) -> list[int]:
    """Those that hold neither numbers, addresses and identifiers nor, if two remain, labels."""
    texts = [place for place, cells in enumerate(columns) if _is_text(cells)]
    for kind in (_is_label, _is_boilerplate):
        varied = [place for place in texts if not kind(columns[place])]
        texts = varied if len(varied) > 1 else texts
    return texts


def has_sentences(columns: Sequence[Cells]) -> bool:
    """Whether a column's cells are mostly longer than a word list's."""
    return any(
        statistics.median(len(cell.split()) for cell in cells) > 2 for cells in columns if cells
    )


def is_text(cell: str) -> bool:
    """Whether it has words, and is no address or identifier."""
    return bool(_LETTER.search(cell)) and not any(
        pattern.fullmatch(cell) for pattern in (_ADDRESS, _IDENTIFIER)
    )


def _is_text(cells: Cells) -> bool:
    return 2 * sum(map(is_text, cells)) > sum(map(bool, cells))


def _mostly(pattern: re.Pattern[str], cells: Cells) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def _is_label(cells: Cells) -> bool:
    """A few values, such as a domain or a split, or a note on a few rows."""
    filled = [cell for cell in cells if cell]
    few = len(cells) > 1 and len(set(filled)) <= max(1, len(cells) // 10)
    return few or 2 * len(filled) < len(cells)


def _is_boilerplate(cells: Cells) -> bool:
    [(_, count)] = Counter(cell[:_BOILERPLATE] for cell in cells).most_common(1)
    return count > max(1, 0.9 * len(cells))
