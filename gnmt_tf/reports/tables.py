"""Tables in Markdown, padded so that they also read well as plain text."""

from collections.abc import Iterable, Sequence
from typing import Any

from tabulate import tabulate


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    """A Markdown table, with floats to two decimals."""
    return tabulate(rows, list(map(str, header)), "pipe", floatfmt=".2f")
