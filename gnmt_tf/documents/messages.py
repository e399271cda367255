"""What the messages of software catalogues share: format fields, columns and access keys."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from gnmt_tf.documents.segments import Kind, Piece, Tag, joined, plain
from gnmt_tf.documents.splicing import Splicer

# A program crashes on a damaged field, so this takes in more dialects than the graph's rules do:
# printf with its extensions, strftime, Qt, Chrome, i18next and Vue. Tabs and runs of spaces
# set columns apart, and a bar Vue's plural forms.
_SYNTAX = re.compile(
    r"""(?P<NAME>%(?:\d+\$|\([^()\s]+\))[-+\#0'*.$\d]*(?:hh?|ll?|[Lzjt])?[A-Za-z@]
        |%[A-Za-z_]\w{2,}%(?!\w)|%L?\d\d?(?![\d.A-Za-z$])|\$\w+\$|\$t\([^()]*\)|@(?:\.\w+)?:[\w.]*\w)
    |(?P<FIELD>%[-+\#0'_^:]*+[*.\d]*+(?:(?:hh?|ll?|[LzjtqEO])?[A-Za-z@]|<PRI\w+>))
    |(?P<MARK>%[%<>])
    |(?P<BREAK>[ ]*\t[ \t]*|[ ]{2,}|[ ]\|[ ])""",
    re.VERBOSE,
)
_INTEGER = re.compile(r"%(?:\d+\$|\(\w+\))?'?(?:l*|z)[diu]|%\((?:count|n|num|number)\)s")
_ACCESS_KEY = re.compile(r"(?:(?<!\S)|(?<=[A-Za-z]))([&_])(?=[A-Za-z])(?!\w+;)")
_LONGEST_LABEL = 5


class Message:
    """A message in a document. The contents of the tags that this adds are strings."""

    def __init__(
        self,
        document: Splicer,
        pieces: Sequence[Piece],
        *,
        wrapped: bool = False,
        count: int | None = None,
    ) -> None:
        """With a `count`, the translation is worded for that number."""
        self._key = None
        if len(pieces) == 1 and isinstance(label := pieces[0], str) and (key := _access_key(label)):
            self._key = key[1], label[key.end()]
            pieces = [label[: key.start()] + label[key.end() :]]
        source = [part for piece in pieces for part in _parts(piece, wrapped)]
        if count is not None:
            source = _counting(source, count)
        self._segment = document.segment(source, wrapped=wrapped)

    def translation(self) -> list[Piece] | None:
        """None if the source is to stay: it has not changed, or its syntax has not survived."""
        pieces = self._segment.translation
        if pieces is None or _syntax(pieces) != _syntax(self._segment.pieces):
            return None
        if "'{" not in plain(self._segment.pieces):  # in ICU and Java, that would quote the field
            pieces = [x.replace("'{", "’{") if isinstance(x, str) else x for x in pieces]
        return _with_access_key(pieces, *self._key) if self._key else pieces


def _parts(piece: Piece, wrapped: bool) -> Iterator[Piece]:
    if isinstance(piece, Tag):
        yield piece
        return
    done = 0
    for found in _SYNTAX.finditer(piece):
        if found.lastgroup and not (wrapped and found["BREAK"]):
            yield from (piece[done : found.start()], Tag(Kind[found.lastgroup], found[0]))
            done = found.end()
    yield piece[done:]


def _counting(pieces: list[Piece], count: int) -> list[Piece]:
    """Let a message's only integer read as `count`, if no other number could be taken for it."""
    integers = [x for x in pieces if isinstance(x, Tag) and _INTEGER.fullmatch(x.content)]
    if len(integers) != 1 or re.search(r"\d", plain(pieces)):
        return pieces
    return [dataclasses.replace(x, example=count) if x is integers[0] else x for x in pieces]


def _syntax(pieces: Sequence[Piece]) -> list[int]:
    """How often the characters occur that a program's formatter would trip over."""
    text = plain(pieces)
    return [text.count(character) for character in "{}%"]


def _access_key(label: str) -> re.Match[str] | None:
    """As in `&Open` and `Save _As`, but not `R&D`, `user_name` or `_emphasis_`."""
    words = label.split()
    if len(words) > _LONGEST_LABEL or label.count("&") + label.count("_") != 1:
        return None
    if not (key := _ACCESS_KEY.search(label)) or not label.lstrip(key[1])[0].isupper():
        return None
    word = next(word for word in words if key[1] in word).replace(key[1], "").rstrip(".…:?")
    return key if word.isalpha() and (word.istitle() or key[1] + word in label) else None


def _with_access_key(pieces: list[Piece], marker: str, letter: str) -> list[Piece]:
    """Mark the same letter if the translation has it, and else its first."""
    for pattern, (place, piece) in itertools.product((letter, "[a-z]"), enumerate(pieces)):
        if isinstance(piece, str) and (found := re.search(pattern, piece, re.I | re.A)):
            marked = piece[: found.start()] + marker + piece[found.start() :]
            return [*pieces[:place], marked, *pieces[place + 1 :]]
    return joined([*pieces, f"({marker}{letter.upper()})"])
