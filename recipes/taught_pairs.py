"""Joins English to what `gpu/teach.py` made of it, and prints the pairs that `distill` would keep.

    python recipes/taught_pairs.py english.txt french.txt real-french.txt > taught.tsv

T5 cannot write œ, ï or most accented capitals. Without those lines a student would never learn
"cœur" or "À", so such a word becomes the commonest one in real French that fits it.
"""

import itertools
import re
import sys
from collections import Counter

import typer

from gnmt_tf.corpus.references import stream_lines
from gnmt_tf.training.teachers.filters import faults
from gnmt_tf.training.teachers.teacher import UNKNOWN_PIECE, TeacherOutput

_UNKNOWN = "⁇"
_UNWRITABLE = re.compile("[ëïÿœæÀÂÇÈÊËÎÏÔÙÛŒ]")
_WORD = re.compile(rf"[\w{_UNKNOWN}]+")


def _spellings(real: str) -> dict[str, str]:
    """Each word as T5 would write it, and as it should be."""
    lines = filter(_UNWRITABLE.search, stream_lines(real))
    words = Counter(word for line in lines for word in _WORD.findall(line))
    rarest_first = (word for word, _ in reversed(words.most_common()) if _UNWRITABLE.search(word))
    return {_UNWRITABLE.sub(_UNKNOWN, word): word for word in rarest_first}


def _checked(spellings: dict[str, str], rows: tuple[tuple[str, str], ...]) -> list[tuple[str, str]]:
    """Each pair's fault, if it has one, and its line."""
    taught = []
    for _, text in rows:
        if _UNKNOWN in text:
            text = _WORD.sub(lambda word: spellings.get(word[0], word[0]), text)
        taught.append(TeacherOutput(text, UNKNOWN_PIECE if _UNKNOWN in text or not text else None))
    sources = [source for source, _ in rows]
    found = zip(faults(sources, taught), sources, taught, strict=True)
    return [(fault or "", f"{source}\t{one.text}\n") for fault, source, one in found]


def main(english: str, french: str, real: str) -> None:
    """The counts of what is dropped go to stderr."""
    rows, counts = zip(stream_lines(english), stream_lines(french), strict=True), Counter[str]()
    spellings = _spellings(real)
    for part in itertools.batched(rows, 5000, strict=False):
        chunk = _checked(spellings, part)
        counts.update(fault or "kept" for fault, _ in chunk)
        sys.stdout.writelines(line for fault, line in chunk if not fault)
    print(*(f"{reason}: {n:,}" for reason, n in counts.most_common()), sep=", ", file=sys.stderr)


if __name__ == "__main__":
    typer.run(main)
