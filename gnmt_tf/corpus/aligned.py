"""Two files in which line n translates line n."""

import itertools
from collections.abc import Iterator

from gnmt_tf.corpus import languages
from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.source import Row, Source
from gnmt_tf.errors import UserError


def language_of(file: File) -> str | None:
    """The language in a name such as `train.en` or `train.en.txt`."""
    path = file.path.with_suffix("") if file.path.suffix == ".txt" else file.path
    label = path.name.rpartition(".")[2]
    return label if languages.recognise(label) else None


def read_aligned(first: File, second: File, wanted: languages.Languages | None) -> Source:
    """The first file is the source, unless the files' names and `wanted` say otherwise."""
    name = f"{first.name} and {second.name}"
    a, b = language_of(first), language_of(second)
    found = languages.choose([a, b], wanted, name) if a and b and a != b else None
    if found and found[0] == b:
        first, second = second, first
    return Source(name, "aligned lines", found, _rows(first, second))


def _rows(sources: File, targets: File) -> Iterator[Row]:
    both = itertools.zip_longest(sources.lines, targets.lines)
    counts, unmatched = [0, 0], False
    for line, (source, target) in enumerate(both, start=1):
        if source is not None and target is not None:
            counts = [line, line]
            yield Row(line, source, target)
        else:
            counts[source is None] = line
            # Blank lines at the end of one file shift nothing.
            unmatched |= bool((source or target or "").strip())
    if unmatched:
        raise UserError(
            f"{sources.name} has {counts[0]} lines but {targets.name} has {counts[1]}: "
            f"line {min(counts) + 1} has no partner"
        )
