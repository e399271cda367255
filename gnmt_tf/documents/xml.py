"""An XML tree whose elements know where they lie in the text. lxml's do not."""

import dataclasses
import html
import re
from collections.abc import Iterator
from xml.parsers import expat

from gnmt_tf.documents.formats import MAX_DEPTH, MAX_ELEMENTS, require_within
from gnmt_tf.documents.splicing import CharacterOffsets, Span
from gnmt_tf.errors import UserError

_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


@dataclasses.dataclass(slots=True, eq=False)
class Element:
    """Names are without their namespaces, except for attributes, which keep their prefix."""

    name: str
    prefix: str
    """With its colon."""
    attributes: dict[str, str]
    opening: Span
    closing: Span
    """Empty, for an element that is one tag."""
    content: list["str | Element"]

    @property
    def span(self) -> Span:
        """From its start tag to its end tag, with both."""
        return self.opening[0], self.closing[1]

    @property
    def inside(self) -> Span:
        """Between its tags."""
        return self.opening[1], self.closing[0]

    @property
    def text(self) -> str:
        """Its own, without that of its children."""
        return "".join(one for one in self.content if isinstance(one, str))

    def children(self, *names: str) -> Iterator["Element"]:
        """Those with one of these names, or all."""
        for one in self.content:
            if isinstance(one, Element) and (not names or one.name in names):
                yield one

    def child(self, name: str) -> "Element | None":
        """The first of this name."""
        return next(self.children(name), None)

    def walk(self) -> Iterator["Element"]:
        """Itself and all below it."""
        waiting = [self]
        while waiting:
            yield (element := waiting.pop())
            waiting += [one for one in reversed(element.content) if isinstance(one, Element)]


def declared_encoding(data: bytes) -> str | None:
    """What the XML declaration says."""
    found = re.match(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w-]+)", data[:200])
    return found[1].decode() if found else None


def escape(text: str) -> str:
    """As an element's content."""
    return html.escape(text, quote=False).replace("\r", "&#13;")


def parse(text: str) -> Element:
    """The root. Nothing outside the text is read, and no entity may be declared."""
    offsets, parser, count = CharacterOffsets(text), expat.ParserCreate("utf-8"), 0
    stack = [Element("", "", {}, (0, 0), (0, 0), [])]

    def tag() -> Span:
        found = _TAG.match(text, offsets(parser.CurrentByteIndex))
        return found.span() if found else (0, 0)

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal count
        require_within(count := count + 1, MAX_ELEMENTS, "elements")
        require_within(len(stack), MAX_DEPTH, "levels of nesting")
        (prefix, colon, name), span = name.rpartition(":"), tag()
        element = Element(name, prefix + colon, attributes, span, (span[1], span[1]), [])
        stack[-1].content.append(element)
        stack.append(element)

    def end(name: str) -> None:
        element = stack.pop()
        if text[element.opening[1] - 2] != "/":
            element.closing = tag()

    def refuse_entity(*declaration: object) -> None:
        raise UserError("XML that declares entities is not read")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda data: stack[-1].content.append(data)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(offsets.data, True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise UserError(f"line {error.lineno}: not valid XML: {reason}") from None
    return next(stack[0].children())
