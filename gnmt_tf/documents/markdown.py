"""CommonMark, with GitHub's extensions, front matter and the HTML inside it."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark
from more_itertools import peekable

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.documents.formats import MAX_DEPTH, MAX_ELEMENTS, require_within
from gnmt_tf.documents.html import TEMPLATE, Flow
from gnmt_tf.documents.segments import Kind, Piece, Tag, plain
from gnmt_tf.documents.splicing import CharacterOffsets, Span, Splicer

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_MATH
    | pyromark.Options.ENABLE_GFM
)
_EMPHASES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_ATOMS = {
    "Code": Kind.NAME,
    "InlineMath": Kind.NAME,
    "DisplayMath": Kind.BREAK,
    "FootnoteReference": Kind.MARK,
}
_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_ESCAPED = re.compile(rf"\\({_PUNCTUATION})|&#?\w+;")
# What other dialects read as syntax: bare URLs, attributes, wiki links, references and citations.
_PROTECTED = re.compile(
    rf"{TEMPLATE}|\{{[:#.][^{{}}]*\}}|\b(?:https?://|www\.)[^\s<]*[^\s<.,:;!?'\")\]]"
    r"|(?<!\\)(?:\[\[[^\[\]]+\]\]|\[[^\[\]]+\]\[[^\[\]]*\]|\[(?:TOC|[@^!][^\[\]]+|\d+)\])"
)
_DIRECTIVE = re.compile(
    r"!!!|\?\?\?|:::|=== |(?:\{%[^{}]*\}|\{\{[<%][^{}]*\}\})[ \t]*(?=[\r\n]|\Z)"
)
"""A line that opens or closes a block in MkDocs, Docusaurus, Jekyll or Hugo."""
_DEFINITION = re.compile(r":[ \t]+")
_SPECIAL = re.compile(
    r"[`\[\]|]|\\(?![^\W_])|<(?![\s\d=])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<=\S)\$"
    r"|(?<! )[*~]|[*~](?! )|(?<= )#(?=#*\s*$)"
)
_STARTS_BLOCK = re.compile(r"^([ \t]*(?:\d+(?=[.)](?:\s|$))|(?=>|(?:#+|[-=]+|[+:])(?:\s|$))))")
_TITLE = re.compile(r"""\s("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\s*\)\Z""")
_FRONT_MATTER = re.compile(
    r"(?:---[ \t]*\r?\n(?=#|\s*[\w\"'].*:\s)(?s:.*?)\n(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\r?\n(?s:.*?)\n\+\+\+)"
    r"[ \t]*(?=[\r\n]|\Z)"
)
_READABLE_VALUE = re.compile(
    r"""(?m)^(?:title|subtitle|description|summary|excerpt)(?::[ \t]|[ \t]*=)[ \t]*
    ("(?:[^"\\\n]|\\["\\])*"|'(?:[^'\n]|'')*'|[^\W_](?:[^\s]|[ \t]+(?=[^\s\#]))*+)
    (?=[ \t]*(?:\#.*)?\r?\n(?![ \t]+\S))""",
    re.VERBOSE,
)


class _Event(NamedTuple):
    kind: str
    element: str
    """What a `Start` or an `End` is of."""
    details: Any
    start: int
    end: int


def read(text: str, languages: Languages | None) -> Splicer:
    """A document or a fragment."""
    document, text = Splicer(text), re.sub(r"\r(?!\n)", "\n", text)
    front = found.end() if (found := _FRONT_MATTER.match(text)) else 0
    for value in _READABLE_VALUE.finditer(text, 0, front):
        _translate_value(document, value.span(1), value[1])
    _Reader(document, languages).read(peekable(_events(text, front)))
    return document


def _translate_value(document: Splicer, span: Span, raw: str) -> None:
    """A scalar of YAML or TOML. Both take JSON's strings, so one that needs quotes gets those."""
    quote = raw[0] if raw[0] in "\"'" else ""

    def write(pieces: list[Piece]) -> str:
        text = plain(pieces)
        unsafe = {"": r"^\W|:(\s|$)|\s#|^(?i:true|false|null|yes|no|on|off|[\d.]+)$", "'": "'"}
        bare = quote in unsafe and not re.search(unsafe[quote], text)
        return quote + text + quote if bare else json.dumps(text, ensure_ascii=False)

    if quote == '"':
        raw = json.loads(raw, strict=False)
    document.translate(span, [raw[1:-1].replace("''", "'") if quote == "'" else raw], write)


def _events(text: str, start: int) -> Iterator[_Event]:
    offsets, depth = CharacterOffsets(text[start:]), 0
    events = pyromark.events_with_range(offsets.data.decode(), options=_OPTIONS)
    for count, (event, span) in enumerate(events, 1):
        require_within(count, 2 * MAX_ELEMENTS, "tags and texts")
        kind, content = _variant(event)
        element, details = _variant(content) if kind in ("Start", "End") else ("", None)
        depth += (kind == "Start") - (kind == "End")
        require_within(depth, MAX_DEPTH, "levels of nesting")
        yield _Event(
            kind, element, details, start + offsets(span["start"]), start + offsets(span["end"])
        )


def _variant(value: Any) -> tuple[str, Any]:
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def _unescape(raw: str) -> str:
    return _ESCAPED.sub(lambda found: found[1] or html.unescape(found[0]), raw)


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


class _Reader:
    def __init__(self, document: Splicer, languages: Languages | None) -> None:
        self._document, self._text = document, document.text
        self._flow = Flow(document, languages)
        self._flow.write = self._write
        self._done = 0
        """Where the last inline event ended."""
        self._open: list[tuple[_Event, int]] = []
        """Each open link or emphasis, and where its content starts."""

    def read(self, events: "peekable[_Event]") -> None:
        flow, previous = self._flow, ""
        for event in events:
            span = event.start, event.end
            if event.kind == "Text":
                self._add_text(event, events, previous in ("Paragraph", "SoftBreak"))
            elif event.kind == "SoftBreak":
                following = (
                    x.match(self._text, events.peek().start) for x in (_DIRECTIVE, _DEFINITION)
                )
                if not self._open and any(following):
                    flow.end_segment()
                else:
                    flow.add(span, " ")
            elif event.kind == "HardBreak":  # with the next line's indentation and quote marks
                indented = re.compile(r"[ \t>]*").match(self._text, event.end)
                flow.add_tag((event.start, indented.end() if indented else event.end), Kind.BREAK)
            elif event.kind in _ATOMS:
                flow.add_tag(span, _ATOMS[event.kind])
            elif event.kind == "InlineHtml":
                flow.add_html(event.start, self._text[slice(*span)])
            elif event.element in ("Link", *_EMPHASES):
                (self._start_pair if event.kind == "Start" else self._end_pair)(event, events)
            elif event.element == "Image":
                self._add_image(event, _inside(events))
            else:
                flow.end_segment()
                if event.element == "HtmlBlock":
                    self._add_html_block(event, _inside(events))
                elif event.element == "CodeBlock":
                    _inside(events)
            previous = event.element or event.kind
            if event.kind not in ("Text", "Start", "End"):
                self._done = event.end

    def _add_text(self, first: _Event, events: "peekable[_Event]", starts_line: bool) -> None:
        """The parser gives text in scraps, and without the backslashes of its escapes."""
        start, end = first.start, first.end
        start -= start > self._done and self._text[start - 1] == "\\"
        while events.peek().kind == "Text":
            end = next(events).end
        self._done = end
        if starts_line and not self._open and _DIRECTIVE.match(self._text, start):
            while events.peek().kind not in ("SoftBreak", "HardBreak", "End"):
                if next(events).kind == "Start":
                    _inside(events)
            if events.peek().kind == "SoftBreak":
                next(events)
            return
        if starts_line and not self._open and (mark := _DEFINITION.match(self._text, start, end)):
            start = mark.end()
        self._flow.add_text(start, self._text[start:end], _PROTECTED, _unescape)

    def _start_pair(self, event: _Event, events: "peekable[_Event]") -> None:
        if event.element == "Link" and event.details["link_type"] in ("Autolink", "Email"):
            _inside(events)
            self._flow.add_tag((event.start, event.end), Kind.NAME)
            self._done = event.end
            return
        wide = event.element == "Strong" or self._text.startswith("~~", event.start)
        self._done = event.start + 1 + wide
        self._open.append((event, self._done))
        self._flow.add_tag((event.start, self._done), Kind.OPEN, _name(event))

    def _end_pair(self, event: _Event, events: "peekable[_Event]") -> None:
        opening, inside = self._open.pop()
        if event.element == "Link":
            self._flow.add(*self._link_end(opening, (inside, self._done)))
        else:
            span = event.end - (inside - event.start), event.end
            self._flow.add_tag(span, Kind.CLOSE, event.element)
        self._done = event.end

    def _link_end(self, link: _Event, label: Span) -> tuple[Span, Tag]:
        """A reference that was its own label must now be named, since its text will change."""
        span = self._text.index("]", label[1]), link.end
        if link.details["link_type"] in ("Shortcut", "Collapsed"):
            span = span[0], span[1] + 2 * self._text.startswith("[]", link.end)
            return span, Tag(Kind.CLOSE, f"][{link.details['id']}]", "a")
        if link.details["title"] and self._flow.translating:
            self._translate_title(_TITLE.search(self._text, *span))
        return span, Tag(Kind.CLOSE, span, "a")

    def _translate_title(self, title: re.Match[str] | None) -> None:
        def write(pieces: list[Piece]) -> str:
            escaped = re.sub(r'["\\|]|&(?=#?\w+;)', r"\\\g<0>", plain(pieces))
            return f'"{escaped}"'

        if title:
            self._document.translate(
                title.span(1), [_unescape(title[1][1:-1])], write, wrapped=True
            )

    def _add_image(self, image: _Event, inside: list[_Event]) -> None:
        start, end = image.start + 2, max((one.end for one in inside), default=image.start + 2)
        span, closing = self._link_end(image, (start, end))
        named = not isinstance(closing.content, str)
        if named and self._flow.translating and all(one.kind == "Text" for one in inside):
            alt = [_unescape(self._text[start:end])]
            self._document.translate((start, end), alt, lambda pieces: _escape(plain(pieces)))
        self._flow.add_tag((image.start, span[1]), Kind.MARK)
        self._done = span[1]

    def _add_html_block(self, block: _Event, lines: list[_Event]) -> None:
        """The marks of the quotes and lists that hold it are read as blanks."""
        markup, done, marks = list[str](), block.start, ""
        for line in lines:
            marks = self._text[done : line.start] or marks
            markup += " " * (line.start - done), self._text[line.start : line.end]
            done = line.end

        def escape(text: str) -> str:
            return html.escape(text, quote=False).replace("\n" + " " * len(marks), "\n" + marks)

        self._flow.write = lambda pieces: self._document.spelled(pieces, escape)
        self._flow.add_html(block.start, "".join(markup))
        self._flow.end_segment()
        self._flow.write = self._write

    def _write(self, pieces: list[Piece]) -> str:
        """Emphasis marks work only beside certain characters. Where they fail, HTML is written."""
        emphases = [one.name for one in pieces if isinstance(one, Tag) and one.name in _EMPHASES]
        written = self._spelled(pieces)
        if not emphases:
            return written
        found = [event.element for event in _events(written, 0) if event.element in _EMPHASES]
        return written if found == emphases else self._spelled(list(map(_without_marks, pieces)))

    def _spelled(self, pieces: list[Piece]) -> str:
        parts, starts_line = list[str](), True
        for piece in pieces:
            part = self._document.spelled([piece], _escape)
            if isinstance(piece, str) and starts_line:
                part = _STARTS_BLOCK.sub(r"\1\\", part)
            elif part.startswith("[") and parts and parts[-1].endswith("!"):
                parts[-1] = parts[-1][:-1] + "\\!"
            elif isinstance(piece, str) and part.startswith("(") and parts[-1].endswith("]"):
                part = "\\" + part
            elif part.startswith("`") and parts and parts[-1].endswith("`"):
                part = " " + part
            starts_line = isinstance(piece, Tag) and piece.kind is Kind.BREAK
            parts.append(part)
        return "".join(parts)


def _name(event: _Event) -> str:
    return "a" if event.element == "Link" else event.element


def _without_marks(piece: Piece) -> Piece:
    if isinstance(piece, str) or piece.name not in _EMPHASES:
        return piece
    return Tag(piece.kind, f"<{'/' * (piece.kind is Kind.CLOSE)}{_EMPHASES[piece.name]}>")


def _inside(events: Iterator[_Event]) -> list[_Event]:
    """Take the events up to the end of the element that has just started."""
    taken, depth = [], 1
    for event in events:
        depth += (event.kind == "Start") - (event.kind == "End")
        if not depth:
            break
        taken.append(event)
    return taken
