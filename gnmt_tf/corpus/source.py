"""What each format's reader returns."""

from collections.abc import Iterator
from typing import NamedTuple

from gnmt_tf.corpus.languages import Languages

Pair = tuple[str, str]


class Row(NamedTuple):
    """One pair as the file has it."""

    line: int
    source: str
    target: str
    fault: str | None = None
    """Why the row is no usable pair, if the reader can tell."""


class Source(NamedTuple):
    """One corpus, opened."""

    name: str
    description: str
    """How it is being read, for the report."""
    languages: Languages | None
    """Its own labels for the source and the target, if it has any."""
    rows: Iterator[Row]
