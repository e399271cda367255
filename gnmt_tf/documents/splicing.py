"""A document's text with some stretches replaced, so that all else stays byte for byte."""

import bisect
import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gnmt_tf.documents.segments import Piece, Segment

type Span = tuple[int, int]
type Writer = Callable[[list[Piece]], str]
"""Spells a translation in a format's syntax."""


class _Edit(NamedTuple):
    start: int
    end: int
    write: Callable[[], str | None]


class Splicer:
    """Gathers a text's segments and edits. Once the segments are translated, it writes the text.

    An edit may lie inside another, as an `alt` text lies in a tag of a paragraph.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.segments: list[Segment] = []
        self._edits: list[_Edit] = []

    def segment(self, pieces: Sequence[Piece], *, wrapped: bool = False) -> Segment:
        """Have these pieces translated."""
        self.segments.append(Segment(pieces, wrapped))
        return self.segments[-1]

    def replace(self, span: Span, write: Callable[[], str | None]) -> None:
        """`write` is called after translation. None from it leaves the span as it is."""
        self._edits.append(_Edit(*span, write))

    def translate(
        self, span: Span, pieces: Sequence[Piece], write: Writer, *, wrapped: bool = False
    ) -> None:
        """Replace a span with the translation of the pieces that it holds."""
        segment = self.segment(pieces, wrapped=wrapped)
        self.replace(span, lambda: write(segment.translation) if segment.translation else None)

    def put(self, span: Span, text: str) -> None:
        """Replace a span, whatever the translation is."""
        self.replace(span, lambda: text)

    def restate(self, span: Span, text: str) -> None:
        """Replace a span, such as a language's code, if anything in the document is translated."""
        self.replace(span, lambda: text if self.changed else None)

    @functools.cached_property
    def changed(self) -> bool:
        """After translation: whether any segment differs from its source."""
        return any(segment.translation for segment in self.segments)

    @functools.cached_property
    def newline(self) -> str:
        """The text's own line end."""
        return found[0] if (found := re.search(r"\r\n?|\n", self.text)) else "\n"

    @functools.cached_property
    def _ordered(self) -> list[_Edit]:
        return sorted(self._edits, key=lambda edit: (edit.start, edit.end > edit.start, -edit.end))

    def written(self, span: Span | None = None) -> str:
        """A span, or the whole text, with the edits inside it."""
        done, end = span or (0, len(self.text))
        edits, parts = self._ordered, list[str]()
        for index in range(bisect.bisect_left(edits, done, key=lambda x: x.start), len(edits)):
            edit = edits[index]
            if edit.start > end:
                break
            if done <= edit.start and edit.end <= end and (new := edit.write()) is not None:
                parts += self.text[done : edit.start], new
                done = edit.end
        return "".join(parts) + self.text[done:end]

    def spelled(self, pieces: Iterable[Piece], escape: Callable[[str], str] = str) -> str:
        """Escaped texts, and tags whose content is a span of the document or a string."""
        return "".join(
            escape(piece)
            if isinstance(piece, str)
            else piece.content
            if isinstance(piece.content, str)
            else self.written(piece.content)
            for piece in pieces
        )


class CharacterOffsets:
    """Turns a parser's offsets in UTF-8 into offsets in the text."""

    def __init__(self, text: str) -> None:
        self.data = text.encode(errors="replace")
        # Where each character of several bytes ends, and how many spare bytes lie before that.
        self._ends, self._spare = list[int](), [0]
        for found in re.finditer(rb"[\x80-\xbf]+", self.data):
            self._ends.append(found.end())
            self._spare.append(self._spare[-1] + len(found[0]))

    def __call__(self, offset: int) -> int:
        return offset - self._spare[bisect.bisect(self._ends, offset)]
