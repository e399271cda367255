"""Word documents: the paragraphs of the body, its tables and boxes, headers, footers and notes."""

import io
import itertools
import re
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gnmt_tf.corpus.languages import Languages, same
from gnmt_tf.documents import xml
from gnmt_tf.documents.attributes import attributes, setting
from gnmt_tf.documents.encoding import Encoding
from gnmt_tf.documents.formats import MAX_ARCHIVE_BYTES, MAX_TEXT_BYTES, require_within
from gnmt_tf.documents.html import translate_attribute
from gnmt_tf.documents.segments import Kind, Piece, Segment, Tag
from gnmt_tf.documents.splicing import Span, Splicer
from gnmt_tf.documents.xml import Element
from gnmt_tf.errors import UserError

_MOST_PARTS = 10_000
_TYPES = "[Content_Types].xml"
_PART = re.compile(
    r".*wordprocessingml\.((document|template)\.main|header|footer|(foot|end)notes|styles)\+xml"
)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_WRAPPERS = {
    "hyperlink",
    "ins",
    "moveTo",
    "smartTag",
    "customXml",
    "sdt",
    "sdtContent",
    "dir",
    "bdo",
}
_HINTS = {"proofErr", "lastRenderedPageBreak", "softHyphen"}
"""Word works these out again for new text."""
_UNSEEN = {"lang", "noProof"}
"""Runs that differ only in these properties look alike."""
_BETWEEN_WORDS = " \xa0,.;:!?'’\"“”()-\u2011"
_CODE_STYLE = re.compile(r"(?i)code(?!s)|verbatim|preformatted|sourcetext|htmlkeyboard")
_LINK_FIELD = re.compile(r"\s*HYPERLINK")


class Package:
    """A DOCX file, whose parts with text are parsed and whose others are copied."""

    def __init__(self, data: bytes, languages: Languages | None) -> None:
        self._data = data
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
            contents = self._contents()
        except UserError:
            raise
        except _DAMAGE:
            raise UserError("not a DOCX file, or a damaged or encrypted one") from None
        self._parts = {}
        for name, content in contents.items():
            encoding = Encoding.of(content, xml.declared_encoding(content))
            self._parts[name] = encoding, _read_part(encoding.decode(content), languages)
        self.segments: list[Segment] = [
            segment for _, part in self._parts.values() for segment in part.segments
        ]

    def _contents(self) -> dict[str, bytes]:
        """A member never unpacks to more than the size that it declares."""
        archive = self._archive
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        require_within(len(archive.infolist()), _MOST_PARTS, "parts")
        unpacked = sum(member.file_size for member in archive.infolist())
        require_within(unpacked, MAX_ARCHIVE_BYTES, "bytes, unpacked")
        packings = {member.compress_type for member in archive.infolist()}
        if _TYPES not in sizes or packings - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise UserError("not a DOCX file, but another kind of archive")
        require_within(sizes[_TYPES], MAX_TEXT_BYTES, "bytes of XML")
        if archive.testzip():
            raise zipfile.BadZipFile
        listed = archive.read(_TYPES)
        types = xml.parse(Encoding.of(listed, None).decode(listed))
        kinds = {
            one.attributes.get("PartName", "").lstrip("/").lower(): one.attributes["ContentType"]
            for one in types.children("Override")
            if _PART.fullmatch(one.attributes.get("ContentType", ""))
        }
        # The main part may have its type by default, for its extension.
        names = [name for name in sizes if name.lower() in {*kinds, "word/document.xml"}]
        if not names:
            raise UserError("not a DOCX file, but another kind of Office document")
        require_within(sum(sizes[name] for name in names), MAX_TEXT_BYTES, "bytes of XML")
        return {name: archive.read(name) for name in names}

    def written(self) -> bytes:
        """The file, once its segments are translated."""
        if not any(segment.translation for segment in self.segments):
            return self._data
        with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
            for member in self._archive.infolist():
                copy = zipfile.ZipInfo(member.filename, member.date_time)
                copy.compress_type, copy.external_attr = member.compress_type, member.external_attr
                with archive.open(copy, "w") as target, self._archive.open(member) as source:
                    if member.filename in self._parts:
                        encoding, part = self._parts[member.filename]
                        target.write(encoding.encode(part.written()))
                    else:
                        shutil.copyfileobj(source, target)
        return output.getvalue()


def _read_part(text: str, languages: Languages | None) -> Splicer:
    document, root = Splicer(text), xml.parse(text)
    for element in root.walk():
        if element.name == "p" and element.prefix == root.prefix:
            _Paragraph(document, element)
        elif element.name == "docPr":
            for attribute in attributes(text, element.span[0]):
                if attribute.name in ("descr", "title"):
                    translate_attribute(document, attribute, element.attributes[attribute.name])
        elif element.name == "lang" and languages and same(_value(element), languages[0]):
            # Or the spelling checker would underline every word.
            document.put(*setting(text, element.opening, f"{element.prefix}val", languages[1]))
    return document


def _value(element: Element | None, name: str = "val") -> str:
    return element.attributes.get(element.prefix + name, "") if element else ""


def _is_code(properties: Element | None, style: str) -> bool:
    return bool(properties and _CODE_STYLE.search(_value(properties.child(style))))


class _Text(NamedTuple):
    """Text, and how its run looks."""

    text: str
    look: str


class _Paragraph:
    """Text in the paragraph's commonest formatting is plain; other runs become pairs of tags.

    A tag's content is the spans that spell it, or else the look that it opens.
    """

    def __init__(self, document: Splicer, paragraph: Element) -> None:
        self._document, self._prefix = document, paragraph.prefix
        self._properties: dict[str, Span] = {"": (0, 0)}
        """The run properties of each look."""
        content = [child for child in paragraph.children() if child.name != "pPr"]
        if not content or _is_code(paragraph.child("pPr"), "pStyle"):
            return
        atoms = list(self._atoms(content))
        lengths = Counter[str]()
        for atom in atoms:
            if isinstance(atom, _Text):
                lengths[atom.look] += len(atom.text)
        if lengths:
            self._plain = "" if lengths[""] else max(lengths, key=lengths.__getitem__)
            span = content[0].span[0], content[-1].span[1]
            document.translate(span, list(self._pieces(atoms)), self._write)

    def _atoms(self, elements: list[Element]) -> Iterator[_Text | Tag]:
        for group in _fields(elements):
            first, last = group[0], group[-1]
            if len(group) > 1:
                yield from self._field(group)
            elif first.name == "r" and first.prefix == self._prefix:
                yield from self._run(first)
            elif first.name in _WRAPPERS and first.content:
                inner = [one for one in first.children() if not one.name.endswith("Pr")]
                start = inner[0].span[0] if inner else first.closing[0]
                yield Tag(Kind.OPEN, [(first.span[0], start)], first.name)
                yield from self._atoms(inner)
                yield Tag(Kind.CLOSE, [last.closing], first.name)
            elif first.name not in _HINTS:
                noun = first.name in ("fldSimple", "oMath")
                yield Tag(Kind.NAME if noun else Kind.MARK, [first.span])

    def _field(self, runs: list[Element]) -> Iterator[_Text | Tag]:
        """Word computes a field's text, such as a page number. Only a link's is the writer's."""
        code = "".join(one.text for run in runs for one in run.children("instrText"))
        middle = next((n for n, run in enumerate(runs) if "separate" in _field_marks(run)), None)
        start, end = runs[0].span[0], runs[-1].span[1]
        if middle is None or middle == len(runs) - 1 or not _LINK_FIELD.match(code):
            yield Tag(Kind.MARK if middle is None else Kind.NAME, [(start, end)])
            return
        yield Tag(Kind.OPEN, [(start, runs[middle].span[1])], "field")
        yield from self._atoms(runs[middle + 1 : -1])
        yield Tag(Kind.CLOSE, [runs[-1].span], "field")

    def _run(self, run: Element) -> Iterator[_Text | Tag]:
        properties, text = run.child("rPr"), self._document.text
        if _is_code(properties, "rStyle"):
            yield Tag(Kind.NAME, [run.span])
            return
        seen = (
            (one for one in properties.children() if one.name not in _UNSEEN) if properties else ()
        )
        look = "".join(text[slice(*one.span)] for one in seen)
        own = properties.span if properties else (0, 0)
        self._properties.setdefault(look, own)
        for child in run.children():
            if child.name in ("t", "noBreakHyphen"):
                yield _Text(child.text if child.name == "t" else "\u2011", look)
            elif child.name != "rPr" and child.name not in _HINTS:
                kind = Kind.BREAK if child.name in ("tab", "ptab", "br", "cr") else Kind.MARK
                yield Tag(kind, [run.opening, own, child.span, run.closing])

    def _pieces(self, atoms: list[_Text | Tag]) -> Iterator[Piece]:
        """A stray space or comma with a look of its own takes that of the text round it."""
        looks = [one.look if isinstance(one, _Text) else None for one in atoms]
        for place, atom in enumerate(atoms):
            if isinstance(atom, _Text) and not atom.text.strip(_BETWEEN_WORDS):
                around = set(looks[max(place - 1, 0) : place] + looks[place + 1 : place + 2])
                if len(around) == 1 and None not in around:
                    looks[place] = around.pop()
                elif atom.look not in around:
                    looks[place] = self._plain
        for look, run in itertools.groupby(zip(looks, atoms, strict=True), lambda one: one[0]):
            pieces = [one.text if isinstance(one, _Text) else one for _, one in run]
            if look in (None, self._plain):
                yield from pieces
            else:
                yield from (Tag(Kind.OPEN, look, "r"), *pieces, Tag(Kind.CLOSE, look, "r"))

    def _write(self, pieces: list[Piece]) -> str:
        written, w, look = self._document.written, self._prefix, self._plain
        parts = list[str]()
        for piece in pieces:
            if isinstance(piece, str):
                text = f'<{w}t xml:space="preserve">{xml.escape(piece)}</{w}t>'
                parts += f"<{w}r>", written(self._properties[look]), text, f"</{w}r>"
            elif piece.name == "r":
                look = piece.content if piece.kind is Kind.OPEN else self._plain
            else:
                parts += map(written, piece.content)
        return "".join(parts)


def _field_marks(run: Element) -> list[str]:
    return [_value(mark, "fldCharType") for mark in run.children("fldChar")]


def _fields(elements: list[Element]) -> Iterator[list[Element]]:
    """The runs of each field that begins and ends among these, and every other element alone."""
    ends, begun = {}, []
    for place, element in enumerate(elements):
        for mark in _field_marks(element):
            if mark == "begin":
                begun.append(place)
            elif mark == "end" and begun:
                ends[begun.pop()] = place
    place = 0
    while place < len(elements):
        yield elements[place : (place := ends.get(place, place) + 1)]
