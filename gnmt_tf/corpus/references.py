"""A corpus as it is written, for scoring, and files with a line for each of its pairs."""

import contextlib
import itertools
from collections.abc import Iterator

from gnmt_tf.corpus.files import fetch
from gnmt_tf.corpus.languages import Languages, target_code
from gnmt_tf.corpus.reader import Corpus, is_one_side, naming_damage
from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Location, Locations, listed


def read_lines(location: Location) -> list[str]:
    """A text file, which may be compressed or at a URL."""
    return list(stream_lines(location))


def stream_lines(location: Location, *, one_side: bool = False) -> Iterator[str]:
    """`read_lines` in constant memory. With `one_side`, a file of pairs is refused."""
    with contextlib.ExitStack() as stack:
        file = fetch(location, stack).open()
        with naming_damage(file.name):
            if one_side and not is_one_side(file):
                raise UserError(f"{file.name} looks like a corpus: give text in one language")
            yield from file.lines()


class ReferenceSet:
    """Unlike training, it keeps long, uneven and repeated pairs. `references` adds more files."""

    def __init__(
        self,
        corpus: Locations,
        languages: Languages | None = None,
        references: Locations = (),
    ) -> None:
        reader = Corpus(corpus, languages)
        rows = [row for _, row in reader]
        self._usable = [bool(not r.fault and r.source.strip() and r.target.strip()) for r in rows]
        pairs = list(itertools.compress(rows, self._usable))
        if not pairs:
            raise UserError("the test set has no pairs")
        self.language = target_code(reader.languages)
        self.skipped = len(rows) - len(pairs)
        self.sources = [row.source for row in pairs]
        files = map(self.lines, listed(references))
        more = ([line if line.strip() else None for line in lines] for lines in files)
        self.references = list(zip((row.target for row in pairs), *more, strict=True))
        """For each source, its reference from each file, or None where a line is blank."""

    def lines(self, location: Location) -> list[str]:
        """A line for each pair, from a file that has one for each row or for each pair."""
        lines = read_lines(location)
        for usable in (self._usable, [True] * len(self.sources)):
            if len(lines) >= len(usable) and not "".join(lines[len(usable) :]).strip():
                return list(itertools.compress(lines, usable))
        raise UserError(
            f"{location} has {len(lines)} lines but the test set has {len(self.sources)} pairs"
        )
