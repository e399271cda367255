"""Two files in which line n translates line n."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import Languages, choose, recognise, same
from gnmt_tf.corpus.source import Row, Source
from gnmt_tf.errors import UserError


def languages_of(paths: Sequence[PurePosixPath], wanted: Languages | None) -> list[str | None]:
    """The language in each of the names of a corpus's sides, such as `a.en` or `a.en.txt`.

    A wanted one may be any word that sets a path apart, as in `a_en.tok` or `en/a.txt`.
    """
    words = [re.split(r"[/\\._\- ]", str(path)) for path in paths]
    shared = Counter(words[0])
    for one in words:
        shared &= Counter(one)

    def language(path: PurePosixPath, own: Counter[str]) -> str | None:
        last = path.name.removesuffix(".txt").rpartition(".")[2]
        asked = [one for one in wanted or () if any(same(one, word) for word in own)]
        if (recognise(last) and last != "tok") or last in map(str.lower, wanted or ()):
            return last  # `.tok` is for tokenised text more often than for Toki Pona
        return asked[0] if len(asked) == 1 else None

    return [language(path, Counter(own) - shared) for path, own in zip(paths, words, strict=True)]


def read_aligned(first: File, second: File, wanted: Languages | None) -> Source:
    """The first file is the source, unless the files' names and `wanted` say otherwise."""
    name, passed_over = f"{first.name} and {second.name}", Counter[str]()
    a, b = languages_of([first.path, second.path], wanted)
    found = choose([a, b], wanted, name) if a and b and a != b else None
    if found and found[0] == b:
        first, second = second, first
    return Source(name, "aligned lines", found, _rows(first, second, passed_over), passed_over)


def _rows(sources: File, targets: File, passed_over: Counter[str]) -> Iterator[Row]:
    both = itertools.zip_longest(sources.lines(), targets.lines())
    counts, unmatched = [0, 0], False
    for line, (source, target) in enumerate(both, start=1):
        if source is not None and target is not None:
            counts = [line, line]
            yield Row(line, source, target)
        else:
            counts[source is None] = line
            # Blank lines at the end of one file shift nothing.
            unmatched |= bool((source or target or "").strip())
            passed_over["blank"] += 1
    if unmatched:
        raise UserError(
            f"{sources.name} has {counts[0]} lines but {targets.name} has {counts[1]}: "
            f"line {min(counts) + 1} has no partner"
        )
