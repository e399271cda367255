"""HTML: each run of text and inline tags between two block tags is a segment."""

import html
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from html.parser import HTMLParser
from typing import NamedTuple

from gnmt_tf.corpus.languages import Languages, recognise, same
from gnmt_tf.documents.attributes import Attribute, attributes, setting
from gnmt_tf.documents.formats import MAX_DEPTH, MAX_ELEMENTS, require_within
from gnmt_tf.documents.segments import Kind, Piece, Tag, has_letters, paired, plain
from gnmt_tf.documents.splicing import Span, Splicer, Writer

TEMPLATE = r"\{\{[^{}]*+\}\}\}?|\{%[^{}]*+(?<=%)\}|\{#[^{}]*+(?<=#)\}"
"""Jinja, Liquid, Vue and the like, whose syntax must not be escaped."""


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_BLOCKS = _names(
    """address area article aside audio base blockquote body button canvas caption center col
    colgroup datalist dd details dialog dir div dl dt fieldset figcaption figure footer form frame
    frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe label legend li link listing main
    menu meta nav noembed noframes noscript object ol optgroup option p param plaintext pre search
    section select source style summary table tbody td template textarea tfoot th thead title tr
    track ul video xmp"""
)
_VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
_CODE = _names("code kbd math samp tt var")
_VERBATIM = _CODE | _names(
    "iframe listing noembed noframes plaintext pre rp rt script style svg textarea xmp"
)
_ENDS = {
    "li": _names("li"),
    "dt": _names("dt dd"),
    "dd": _names("dt dd"),
    "td": _names("td th"),
    "th": _names("td th"),
    "tr": _names("tr td th"),
    "tbody": _names("thead tbody tr td th"),
    "option": _names("option"),
    "optgroup": _names("option optgroup"),
    "body": _names("head"),
}
"""The elements whose end a start tag implies."""
_IN_PARAGRAPHS = _names(
    "audio button canvas iframe label link meta noscript object select textarea video"
)
_READABLE = _names(
    """abbr alt aria-description aria-label aria-placeholder aria-roledescription aria-valuetext
    label placeholder summary title"""
)
_READABLE_META = re.compile(r"((og|twitter):)?(description|keywords|title|image:alt)")
_RIGHT_TO_LEFT = _names("ar dv fa he ks ps sd ug ur yi")
_TEMPLATE = re.compile(TEMPLATE)


def declared_encoding(data: bytes) -> str | None:
    """What a `meta` tag or an XML declaration says. Browsers read Latin-1 as Windows-1252.

    A whole page in ASCII that says nothing stays in ASCII, since a browser would have to guess.
    """
    start = data[:4096].lower()
    if found := re.search(rb"<(?:meta|\?xml)\s[^<>]*(?:charset|encoding)=[\"']?([\w-]+)", start):
        name = found[1].decode()
        return "cp1252" if name in ("iso-8859-1", "latin1") else name
    return "ascii" if b"<html" in start and data.isascii() else None


def read(text: str, languages: Languages | None) -> Splicer:
    """A page or a fragment."""
    flow = Flow(Splicer(text), languages)
    flow.add_html(0, text)
    flow.end_segment()
    return flow.document


class _Element(NamedTuple):
    name: str
    translated: bool
    verbatim: bool
    """Unlike `translate="no"`, this cannot be undone further in."""


class Flow:
    """Gathers running text into segments, and knows which HTML elements are open round it."""

    def __init__(self, document: Splicer, languages: Languages | None) -> None:
        self.document, self._languages = document, languages
        self.write: Writer = lambda pieces: document.spelled(pieces, _escape)
        """For the segment that is being gathered."""
        self._open = [_Element("", True, False)]
        self._run: list[tuple[Span, Piece]] = []
        self._kept: tuple[int, int] | None = None
        """Where an inline element that is left alone starts, and its depth."""

    @property
    def translating(self) -> bool:
        """Whether text at this point is to be translated."""
        return self._open[-1].translated

    def add(self, span: Span, piece: Piece) -> None:
        """Continue the segment."""
        if self.translating:
            self._run.append((span, piece))

    def add_tag(self, span: Span, kind: Kind, name: str = "") -> None:
        """Continue the segment with a stretch of the document that stays as it is."""
        self.add(span, Tag(kind, span, name))

    def add_text(
        self, start: int, raw: str, protected: re.Pattern[str], unescape: Callable[[str], str]
    ) -> None:
        """Continue the segment with text as it is written, of which `protected` parts stay."""
        done = 0
        for found in protected.finditer(raw):
            self.add((start + done, start + found.start()), unescape(raw[done : found.start()]))
            done = found.end()
            kind = Kind.MARK if found[0].startswith(("{%", "{#", "{:")) else Kind.NAME
            self.add_tag((start + found.start(), start + done), kind)
        self.add((start + done, start + len(raw)), unescape(raw[done:]))

    def add_html(self, start: int, markup: str) -> None:
        """Read HTML that begins at this place in the document."""
        for (at, token), (end, _) in itertools.pairwise(_Tokenizer(markup).tokens):
            span = start + at, start + end
            if token is None:
                self.add_text(span[0], markup[at:end], _TEMPLATE, html.unescape)
            elif not token.name:
                self.add_tag(span, Kind.MARK)
            elif token.attributes is None:
                self._end_tag(span, token.name)
            else:
                self._start_tag(span, token.name, token.attributes, token.empty)

    def end_segment(self) -> None:
        """Have what was gathered translated."""
        run, self._run, self._kept = self._run, [], None
        pieces = [piece for _, piece in run]
        if has_letters(plain(pieces)):
            for start, end in _apart(pieces):
                span = run[start][0][0], run[end - 1][0][1]
                self.document.translate(span, pieces[start:end], self.write, wrapped=True)

    def _start_tag(self, span: Span, name: str, given: Mapping[str, str], empty: bool) -> None:
        if name in _BLOCKS and self._kept is None:
            self.end_segment()
        self._imply_ends(name)
        parent = self._open[-1]
        wanted = not parent.verbatim and self._wanted(name, given, parent.translated)
        if wanted and given.keys() & {*_READABLE, "content", "value"}:
            self._translate_attributes(span, name, given)
        if wanted and self._languages:
            self._set_language(span, name, given, self._languages)
        if name in _VOID or empty:
            if name not in _BLOCKS:
                self.add_tag(span, Kind.BREAK if name == "br" else Kind.MARK)
            return
        translated = wanted and name not in _VERBATIM
        if name not in _BLOCKS and translated:
            if not parent.translated:
                self.end_segment()
            self._run.append((span, Tag(Kind.OPEN, span, name)))
        elif name not in _BLOCKS and parent.translated:
            self._kept = span[0], len(self._open)
        self._open.append(_Element(name, translated, parent.verbatim or name in _VERBATIM))
        require_within(len(self._open) - 1, MAX_DEPTH, "levels of nesting")

    def _end_tag(self, span: Span, name: str) -> None:
        names = reversed(range(1, len(self._open)))
        depth = next((n for n in names if self._open[n].name == name), len(self._open))
        if self._kept and self._kept[1] >= depth:
            start, own = self._kept[0], self._kept[1] == depth
            del self._open[self._kept[1] :]
            self._kept = None
            kind = Kind.MARK if name in _VERBATIM - _CODE else Kind.NAME
            self.add_tag((start, span[1] if own else span[0]), kind)
            if own:
                return
        if name not in _BLOCKS:
            self.add_tag(span, Kind.CLOSE, name)
        del self._open[depth:]
        if self._kept is None and (name in _BLOCKS or not self.translating):
            self.end_segment()

    def _imply_ends(self, name: str) -> None:
        """Close the elements whose end tags HTML lets a writer leave out."""
        if name not in _BLOCKS or name in _IN_PARAGRAPHS:
            return
        ended = _ENDS.get(name, frozenset()) | {"p"}
        for depth in reversed(range(1, len(self._open))):
            if self._open[depth].name in ended and not (self._kept and self._kept[1] > depth):
                del self._open[depth:]
            elif self._open[depth].name in _BLOCKS:
                return

    def _wanted(self, name: str, given: Mapping[str, str], inherited: bool) -> bool:
        """Text that is marked as another language than the source is left alone too."""
        choice, language = given.get("translate"), given.get("lang", "")
        if "notranslate" in given.get("class", "").split() or (choice or "").lower() == "no":
            return False
        source = self._languages[0] if self._languages else ""
        if recognise(language) and recognise(source) and name not in ("html", "body"):
            inherited = inherited and same(language, source)
        return inherited or choice is not None

    def _translate_attributes(self, span: Span, name: str, given: Mapping[str, str]) -> None:
        readable = set(_READABLE)
        if name == "meta" and _READABLE_META.fullmatch(
            (given.get("name") or given.get("property", "")).lower()
        ):
            readable.add("content")
        if name == "input" and given.get("type", "").lower() in ("button", "reset", "submit"):
            readable.add("value")
        for attribute in attributes(self.document.text, span[0]):
            if attribute.name.lower() in readable and attribute.name.lower() in given:
                translate_attribute(self.document, attribute, given[attribute.name.lower()])

    def _set_language(
        self, span: Span, name: str, given: Mapping[str, str], languages: Languages
    ) -> None:
        source, target = languages
        values = {key: target for key in ("lang", "xml:lang") if given.get(key)}
        if name == "html":
            values["lang"] = target
            rightward = [recognise(one) not in _RIGHT_TO_LEFT for one in (source, target)]
            if rightward[0] != rightward[1]:
                values["dir"] = "ltr" if rightward[1] else "rtl"
        for key, value in values.items():
            self.document.restate(*setting(self.document.text, span, key, value))


def translate_attribute(document: Splicer, attribute: Attribute, value: str) -> None:
    """Have an attribute's value translated."""

    def write(pieces: list[Piece]) -> str:
        return attribute.spelled(plain(pieces))

    document.translate(attribute.span, [value], write, wrapped=True)


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _apart(pieces: list[Piece]) -> Iterator[Span]:
    """Links with no words between them are a menu, not a sentence: each is a segment."""
    links, done, between = [], 0, list[Piece]()
    for start, end in sorted(paired(pieces).items()):
        if start >= done and isinstance(tag := pieces[start], Tag) and tag.name == "a":
            between += pieces[done:start]
            links.append((start, done := end + 1))
    menu = len(links) > 1 and not has_letters(plain(between + pieces[done:]))
    yield from links if menu else [(0, len(pieces))]


class _Token(NamedTuple):
    name: str
    """Empty for a comment or a declaration."""
    attributes: dict[str, str] | None = None
    """None for an end tag."""
    empty: bool = False


class _Tokenizer(HTMLParser):
    """Lists where each token starts, and lastly where the text ends. None stands for text."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.tokens: list[tuple[int, _Token | None]] = []
        self._lines = [0, *(found.end() for found in re.finditer("\n", markup))]
        self.feed(markup)
        self.close()
        self.tokens.append((len(markup), None))

    def _note(self, token: _Token | None) -> None:
        if token or not self.tokens or self.tokens[-1][1]:
            line, column = self.getpos()
            self.tokens.append((self._lines[line - 1] + column, token))
            require_within(len(self.tokens), 2 * MAX_ELEMENTS, "tags and texts")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        empty = (self.get_starttag_text() or "").endswith("/>")
        self._note(_Token(tag, {name: value or "" for name, value in attrs}, empty))

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        self._note(_Token(tag))

    def handle_data(self, data: str) -> None:
        self._note(None)

    def handle_comment(self, data: str) -> None:
        self._note(_Token(""))

    handle_pi = unknown_decl = handle_comment

    def handle_decl(self, decl: str) -> None:
        self._note(_Token(""))
