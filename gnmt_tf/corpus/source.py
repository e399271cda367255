"""What each format's reader is asked for, and what it returns."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gnmt_tf.corpus.languages import Languages

Pair = tuple[str, str]


class Request(NamedTuple):
    """What the user has said of a corpus. `CorpusFile` describes the last two."""

    languages: Languages | None = None
    columns: tuple[int | str, int | str] | None = None
    header: bool | None = None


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
    passed_over: Counter[str]
    """What was never meant as a pair, such as a blank row, by kind. It fills as `rows` are read."""

    def turned(self) -> "Source":
        """With source and target exchanged."""
        return self._replace(
            description=f"{self.description}, turned round",
            languages=self.languages and self.languages[::-1],
            rows=(Row(line, target, source, fault) for line, source, target, fault in self.rows),
        )
