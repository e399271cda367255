"""Prints the English-French pairs whose ordinal, or "one", can be written in digits instead.

    python recipes/digits.py pairs.tsv > digits.tsv

Prose spells small numbers out, so a million pairs have "1re" 30 times, and hardly a "1 file".
"""

import re
from collections.abc import Iterator

import typer

from gnmt_tf.corpus.references import stream_lines

_ORDINALS = [
    ("first", "1st", {"premier": "1er", "première": "1re"}),
    ("second", "2nd", {"deuxième": "2e", "second": "2e", "seconde": "2e"}),
    ("third", "3rd", {"troisième": "3e"}),
    ("fourth", "4th", {"quatrième": "4e"}),
    ("fifth", "5th", {"cinquième": "5e"}),
    ("sixth", "6th", {"sixième": "6e"}),
]
_BEFORE_NOUN = r"(?= (?!(?:of|to|in|is|was|who|that|which|can|and|or|time|day|another)\b)[a-z]{3})"
_AFTER_DETERMINER = r"(?:(?<=[Tt]he )|(?<=his )|(?<=her )|(?<=my )|(?<=your ))"
_ONE = re.compile(rf"(?<!no )(?<!the )(?<!this )(?<!that )(?<![\w-])one{_BEFORE_NOUN}")
_UN = re.compile(r"(?<![\w'’])une?(?= (?!seul|autre|de))")
_ARTICLE = re.compile(r"\ban?\b", re.IGNORECASE)
_LONGEST = 160


def _in_digits(source: str, target: str) -> Iterator[tuple[str, str]]:
    """A number is rewritten only where each side has it once."""
    for word, digits, french in _ORDINALS:
        if word in source:
            english, count = re.subn(_AFTER_DETERMINER + word + _BEFORE_NOUN, digits, source)
            found = [x for x in re.finditer(r"[\w-]+", target) if x[0] in french]
            if count == len(found) == 1:
                [x] = found
                yield english, target[: x.start()] + french[x[0]] + target[x.end() :]
    (english, ones), (rewritten, uns) = _ONE.subn("1", source), _UN.subn("1", target)
    if ones == uns == 1 and not _ARTICLE.search(source):
        yield english, rewritten


def main(files: list[str]) -> None:
    """Each file has two columns."""
    for file in files:
        for source, _, target in (line.partition("\t") for line in stream_lines(file)):
            if len(source) <= _LONGEST:
                for pair in _in_digits(source, target):
                    print(*pair, sep="\t")


if __name__ == "__main__":
    typer.run(main)
