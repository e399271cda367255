"""The one path from segments with inline tags to the translator and back.

A tag travels as a short stand-in that the graph protects: `<g1>` and `</g1>` for a pair, `<g2/>`
for a mark, `{g3}` for what reads as a noun, and `<br g4/>` for a break. A sentence has few slots
for these, so tags at a segment's edges stay behind, and tags that belong together travel as one.
"""

import dataclasses
import enum
import itertools
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from more_itertools import constrained_batches

from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_ROW_BYTES

type Translate = Callable[[list[str]], Sequence[str]]
type Progress = Callable[[float], object]
"""Is told what share of the work is done."""

_CALL_CHARACTERS, _CALL_ROWS = 1 << 17, 4096
_STAND_IN = re.compile(r"(<(?:/|br )?g+\d+/?>|\{g+\d+\}|\d+)", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_TRANSLATABLE = re.compile(r"[^\W\d_]|\d[.,]\d")
_BLANKS = re.compile(r"[ \t\r\n\f]+")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_GRAPH_MARKUP = re.compile("(</?keep>|<to>)")
_SPLIT_WORD = re.compile(r"(?<=[^\W\d_])((?:</g+\d+>|<g+\d+/>)++)([^\W\d_]+)")


class Kind(enum.Enum):
    """The part that a tag plays in its sentence."""

    OPEN = enum.auto()
    CLOSE = enum.auto()
    MARK = enum.auto()
    """The grammar ignores it: a bookmark, a comment, a footnote's number."""
    NAME = enum.auto()
    """It reads as a noun: code, a variable, a formula."""
    FIELD = enum.auto()
    """A noun that must stay in order with its like, as `%s` must."""
    BREAK = enum.auto()
    """It ends a sentence."""


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class Tag:
    """Anything inside a segment that is not its text."""

    kind: Kind
    content: Any
    """Whatever its format needs to write it."""
    name: str = ""
    """A `CLOSE` pairs with the nearest `OPEN` of the same name."""
    example: int | None = None
    """A number that the translator reads instead, so that the sentence agrees with it."""


type Piece = str | Tag


@dataclasses.dataclass(slots=True)
class Segment:
    """A paragraph, a heading or a message."""

    pieces: Sequence[Piece]
    wrapped: bool = False
    """Its line ends and runs of blanks mean one space."""
    translation: list[Piece] | None = None
    """Has each tag once, well nested. None if nothing changed, so the original bytes can stay."""


def paired(pieces: Sequence[Piece]) -> dict[int, int]:
    """The place of each opening tag, and that of its closing tag. Of overlapping pairs, one."""
    pairs, stack, depths = {}, [], defaultdict[str, int](int)
    for place, piece in enumerate(pieces):
        if isinstance(piece, str):
            continue
        if piece.kind is Kind.OPEN:
            stack.append((place, piece.name))
            depths[piece.name] += 1
        while piece.kind is Kind.CLOSE and depths[piece.name]:
            start, name = stack.pop()
            depths[name] -= 1
            if name == piece.name:
                pairs[start] = place
                break
    return pairs


def plain(pieces: Iterable[Piece]) -> str:
    """The text without its tags."""
    return "".join([piece for piece in pieces if isinstance(piece, str)])


def has_letters(text: str) -> bool:
    """Whether there is anything to translate."""
    return _LETTER.search(text) is not None


def joined(pieces: Iterable[Piece]) -> list[Piece]:
    """With neighbouring texts as one, and no empty ones."""
    result: list[Piece] = []
    texts = []
    for piece in pieces:
        if isinstance(piece, str):
            texts.append(piece)
        else:
            result += "".join(texts), piece
            texts.clear()
    return list(filter(None, [*result, "".join(texts)]))


class Batch:
    """Segments that are translated together. A text that recurs is translated once."""

    def __init__(self) -> None:
        self._rows = defaultdict[str, list[_Row]](list)

    def add(self, segments: Iterable[Segment]) -> list[str]:
        """Returns the texts that the translator will be given for these segments."""
        rows = [_Row(one) for one in segments if has_letters(plain(one.pieces))]
        for text in (row.text for row in rows):
            if len(text.encode(errors="replace")) > MAX_ROW_BYTES:
                raise UserError(f"the paragraph {text[:30]!r}… is over {MAX_ROW_BYTES // 1024} KB")
        for row in rows:
            self._rows[row.text].append(row)
        return [row.text for row in rows]

    def translate(self, translate: Translate, progress: Progress | None = None) -> None:
        """Give the segments their translations."""
        done, total = 0, sum(map(len, self._rows))
        for texts in constrained_batches(self._rows, _CALL_CHARACTERS, _CALL_ROWS, strict=False):
            for text, answer in zip(texts, translate(list(texts)), strict=True):
                done += len(text)
                if answer != text and (translation := _CONTROLS.sub("", answer).strip()):
                    for row in self._rows[text]:
                        row.segment.translation = row.read(translation)
            if progress:
                progress(done / total)


class _Group(NamedTuple):
    """The pieces that one stand-in stands for."""

    kind: Kind
    pieces: Sequence[Piece]
    number: int
    """The same for the two ends of a pair."""
    rooted: bool = False
    """It must not move into another pair, as a link must not move into a link."""


def _grouped(pieces: Sequence[Piece]) -> Iterator[str | _Group]:
    pairs, closers, place = paired(pieces), dict[int, _Group](), 0
    wordy = (isinstance(one, str) and bool(_TRANSLATABLE.search(one)) for one in pieces)
    words, spare = [0, *itertools.accumulate(wordy)], itertools.count(size := len(pieces))
    while place < size:
        piece, end = pieces[place], pairs.get(place)
        if isinstance(piece, str):
            for index, part in enumerate(_GRAPH_MARKUP.split(piece)):
                yield _Group(Kind.NAME, [part], next(spare)) if index % 2 else part
            place += 1
            continue
        if place in closers:
            group = closers[place]
        elif end is None:
            lone = piece.kind in (Kind.OPEN, Kind.CLOSE)
            group = _Group(Kind.MARK if lone else piece.kind, [piece], place, lone)
        elif words[end] == words[place]:
            whole = pieces[place : end + 1]
            group = _Group(_kind_of(whole, pieces[place - 1] if place else ""), whole, place, True)
        else:
            depth = next(n for n in itertools.count(1) if pairs.get(place + n) != end - n)
            group = _Group(Kind.OPEN, pieces[place : place + depth], place, True)
            closers[end + 1 - depth] = _Group(Kind.CLOSE, pieces[end + 1 - depth : end + 1], place)
        yield group
        start, place = place, place + len(group.pieces)
        # A pair that holds only a space must not join the words on either side.
        if group.kind is Kind.MARK and plain(group.pieces).isspace() and 0 < start < place < size:
            gap = plain(pieces[start - 1 : start])[-1:] + plain(pieces[place : place + 1])[:1]
            yield "" if any(map(str.isspace, gap)) else " "


def _kind_of(wordless: Sequence[Piece], before: Piece) -> Kind:
    """Of a pair of tags with no words between them. One that clings to a word is a mark."""
    kinds = {piece.kind for piece in wordless if isinstance(piece, Tag)}
    if kinds & {Kind.NAME, Kind.FIELD}:
        return Kind.NAME
    if Kind.BREAK in kinds:
        return Kind.BREAK
    apart = isinstance(before, str) and not before[-1:].strip()
    return Kind.NAME if apart and any(map(str.isalnum, plain(wordless))) else Kind.MARK


class _Row:
    """A segment as the translator reads it."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self._before, self._after = list[Piece](), deque[Piece]()
        parts = deque(filter(None, _grouped(joined(segment.pieces))))
        self._trim(parts)
        # The stand-ins get a name that the text itself does not use.
        taken = re.findall(r"[</{ ](g+)\d", plain(segment.pieces), re.IGNORECASE)
        stem, numbers = "g" * (max(map(len, taken), default=0) + 1), dict[int, int]()
        self._groups: dict[str, _Group] = {}
        written = []
        for part in parts:
            if isinstance(part, _Group):
                number = numbers.setdefault(part.number, len(numbers) + 1)
                self._groups[stand_in := _stand_in(part, f"{stem}{number}")] = part
            written.append(part if isinstance(part, str) else stand_in)
        self.text = "".join(written)
        if segment.wrapped:
            self.text = _BLANKS.sub(" ", self.text)
        if self._groups:
            self.text = _SPLIT_WORD.sub(_after_word, self.text)

    def _trim(self, parts: deque[str | _Group]) -> None:
        """Set aside the blanks and marks at the edges, and pairs that hold all the rest."""
        while True:
            first, last = parts[0], parts[-1]
            if isinstance(first, str) and first[0].isspace():
                rest = first.lstrip()
                self._before.append(first.removesuffix(rest))
                parts.popleft()
                parts.extendleft(filter(None, [rest]))
            elif isinstance(last, str) and last[-1].isspace():
                rest = last.rstrip()
                self._after.appendleft(last.removeprefix(rest))
                parts.pop()
                parts.extend(filter(None, [rest]))
            elif isinstance(last, _Group) and last.kind in (Kind.MARK, Kind.BREAK):
                self._after.extendleft(reversed(last.pieces))
                parts.pop()
            elif isinstance(first, _Group) and first.kind in (Kind.MARK, Kind.BREAK):
                self._before += first.pieces
                parts.popleft()
            elif (
                isinstance(first, _Group)
                and isinstance(last, _Group)
                and (first.kind, first.number) == (Kind.OPEN, last.number)
            ):
                parts[0], parts[-1] = (one._replace(kind=Kind.MARK) for one in (first, last))
            else:
                return

    def read(self, translation: str) -> list[Piece]:
        """The translation's pieces, whatever the translator did to the stand-ins."""
        if "\n" not in self.text:
            translation = " ".join(filter(None, translation.splitlines()))
        if not self._groups:
            return joined([*self._before, translation, *self._after])
        texts, found = [""], dict[str, None]()
        for part in _STAND_IN.split(translation):
            stand_in = part.lower()
            if stand_in in self._groups and stand_in not in found:
                found[stand_in] = None
                texts.append("")
            elif stand_in not in self._groups or stand_in.isdigit():
                texts[-1] += part
        texts += [""] * (len(self._groups) - len(found))
        expected, groups = list(self._groups.values()), [self._groups[one] for one in found]
        if len(groups) < len(expected) or _parents(groups) != _parents(expected):
            groups = expected
        fields = (group for group in expected if group.kind is Kind.FIELD)
        groups = [next(fields) if group.kind is Kind.FIELD else group for group in groups]
        _fill_empty_pairs(texts, groups)
        pieces = [*self._before, texts[0]]
        for group, text in zip(groups, texts[1:], strict=True):
            pieces += *group.pieces, text
        return joined([*pieces, *self._after])


def _after_word(split: re.Match[str]) -> str:
    """A tag inside a word, as in `<b>C</b>at`, moves to its end, so that the word reads whole."""
    return split[2] + split[1] if split[2].islower() else split[0]


def _stand_in(group: _Group, name: str) -> str:
    if isinstance(first := group.pieces[0], Tag) and first.example is not None:
        return str(first.example)
    forms = {Kind.OPEN: "<%s>", Kind.CLOSE: "</%s>", Kind.MARK: "<%s/>", Kind.BREAK: "<br %s/>"}
    return forms.get(group.kind, "{%s}") % name


def _parents(groups: Iterable[_Group]) -> dict[int, int | None] | None:
    """The pair that each rooted group is in; None unless the pairs are well nested."""
    parents, stack = {}, list[int | None]([None])
    for group in groups:
        if group.rooted:
            parents[group.number] = stack[-1]
        if group.kind is Kind.OPEN:
            stack.append(group.number)
        elif group.kind is Kind.CLOSE and stack.pop() != group.number:
            return None
    return parents


def _fill_empty_pairs(texts: list[str], groups: Sequence[_Group]) -> None:
    """A link without words would vanish, so such a pair takes the word next to it."""
    for place, (first, second) in enumerate(itertools.pairwise(groups)):
        before, inside, after = texts[place : place + 3]
        if (first.kind, second.kind) != (Kind.OPEN, Kind.CLOSE) or inside.strip():
            continue
        if words := before.split():
            head, word, gap = before.rpartition(words[-1])
            texts[place : place + 3] = head, word, gap + inside + after
        elif words := after.split():
            gap, word, tail = after.partition(words[0])
            texts[place : place + 3] = before + inside + gap, word, tail
