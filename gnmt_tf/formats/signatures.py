"""The SavedModel's signatures as plain data. Every runtime and the server answer in this form."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from more_itertools import constrained_batches

Columns = dict[str, list[Any]]
"""A signature's inputs or outputs by name, with an element for each row. Strings are bytes."""

DEFAULT = "serving_default"

CALL_BYTES = 8192
"""Enough text for a call to run at full speed, and little enough to keep its memory small."""

SEARCH_DEFAULTS: dict[str, Any] = {
    "beam": 0,
    "n_best": 1,
    "alpha": -1.0,
    "beta": -1.0,
    "align": False,
}
"""The `search` signature's options, at the values that ask for nothing special."""


class SearchView(NamedTuple):
    """A signature that is `search` with fewer inputs and outputs."""

    options: tuple[str, ...]
    fixed: Mapping[str, Any]
    """The values of the options that it does not take."""
    outputs: tuple[str, ...]


_BEST = ("translation", "score", "confidence", "status", "alignment")
_LISTS = ("translations", "scores", "count")
SEARCH_VIEWS = {
    "search": SearchView(tuple(SEARCH_DEFAULTS), {}, (*_BEST, *_LISTS)),
    "n_best": SearchView(("beam", "n_best"), SEARCH_DEFAULTS, (*_LISTS, "confidence", "status")),
    "align": SearchView((), SEARCH_DEFAULTS | {"align": True}, _BEST),
}


def row_count(columns: Columns) -> int:
    """How many rows there are."""
    return len(next(iter(columns.values())))


def row_sizes(columns: Columns) -> list[int]:
    """About how many bytes each row holds, as a measure of its work."""
    sizes = [1] * row_count(columns)
    for column in filter(None, columns.values()):
        if isinstance(column[0], bytes | list):
            sizes = [size + len(value) for size, value in zip(sizes, column, strict=True)]
    return sizes


def take(columns: Columns, rows: Sequence[int]) -> Columns:
    """The rows with these numbers."""
    return {name: [column[row] for row in rows] for name, column in columns.items()}


def split(columns: Columns, most_bytes: int) -> list[Columns]:
    """The rows in order, in parts of at most `most_bytes` or else of one row."""
    sizes = row_sizes(columns)
    parts = constrained_batches(
        range(len(sizes)), most_bytes, get_len=sizes.__getitem__, strict=False
    )
    return [take(columns, rows) for rows in parts]


def joined(parts: Iterable[Columns]) -> Columns:
    """The rows of all the parts, in order."""
    whole: Columns = {}
    for part in parts:
        for name, column in part.items():
            whole.setdefault(name, []).extend(column)
    return whole
