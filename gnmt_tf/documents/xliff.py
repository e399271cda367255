"""XLIFF 1.2 and 2: empty targets are filled in, and marked for review."""

import re
from collections.abc import Callable, Iterator, Mapping

from gnmt_tf.corpus.languages import Languages, recognise, same
from gnmt_tf.documents import xml
from gnmt_tf.documents.attributes import setting
from gnmt_tf.documents.messages import Message
from gnmt_tf.documents.segments import Kind, Piece, Tag, joined
from gnmt_tf.documents.splicing import Splicer
from gnmt_tf.documents.xml import Element
from gnmt_tf.errors import UserError

_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "translated", "subState": "gnmt:needs-review"}
_ENDS = dict.fromkeys(["bx", "bpt", "sc", "sm"], Kind.OPEN) | dict.fromkeys(
    ["ex", "ept", "ec", "em"], Kind.CLOSE
)
_ANGULAR = re.compile(r"(START|CLOSE)_(\w+?)(_\d+)?")


def read(text: str, languages: Languages | None) -> Splicer:
    """A `file` of other languages than the model's stays; if all are, the document is refused."""
    document, root = Splicer(text), xml.parse(text)
    if root.name != "xliff":
        raise UserError(f"not XLIFF: its root element is <{root.name}>")
    second = root.attributes.get("version", "").startswith("2")
    keys = ("srcLang", "trgLang") if second else ("source-language", "target-language")
    files = [root] if second else list(root.children("file"))
    fitting = [file for file in files if _fits(file, keys, languages)]
    if languages and files and not fitting:
        found = " to ".join(files[0].attributes.get(key, "any language") for key in keys)
        raise UserError(f"it is for {found}, but the model translates {' to '.join(languages)}")
    for file in fitting:
        before = len(document.segments)
        for unit, wrapped in _units(file, translated=True, wrapped=not second):
            _fill_unit(document, unit, wrapped)
        if len(document.segments) > before and not file.attributes.get(keys[1]):
            if languages:
                document.put(*setting(text, file.opening, keys[1], languages[1]))
            elif second:
                raise UserError("it needs a trgLang, since the model does not name its languages")
    return document


def _fits(file: Element, keys: tuple[str, str], languages: Languages | None) -> bool:
    labels = (file.attributes.get(key, "") for key in keys)
    return all(
        same(label, ours) or not (recognise(label) and recognise(ours))
        for label, ours in zip(labels, languages or (), strict=False)
    )


def _units(element: Element, translated: bool, wrapped: bool) -> Iterator[tuple[Element, bool]]:
    """Whatever has a source to translate, and whether its line ends are mere layout."""
    given = element.attributes
    translated = given.get("translate", "yes" if translated else "no") == "yes"
    wrapped = given.get("xml:space", "default" if wrapped else "preserve") == "default"
    if element.name in ("trans-unit", "segment") and translated:
        yield element, wrapped
    for child in element.children("file", "body", "group", "unit", "trans-unit", "segment"):
        yield from _units(child, translated, wrapped)


def _fill_unit(document: Splicer, unit: Element, wrapped: bool) -> None:
    text, target = document.text, unit.child("target")
    source = unit.child("seg-source") or unit.child("source")
    if source is None or _is_empty(source) or unit.attributes.get("approved") == "yes":
        return
    wrapped = wrapped and source.attributes.get("xml:space") != "preserve"
    own, shared = (_REVIEW_1, {}) if unit.name == "trans-unit" else ({}, _REVIEW_2)
    if target is None:
        name, end = f"{source.prefix}target", source.span[1]
        before = text[max(source.span[0] - 200, 0) : source.span[0]]
        indent = before.removeprefix(before.rstrip())
        space = {key: value for key, value in source.attributes.items() if key == "xml:space"}
        opening = f"{indent}<{name}{_spelled(space | own)}>"
        content = _translation(document, source, wrapped)
        document.replace((end, end), lambda: f"{opening}{content()}</{name}>")
    else:
        sources, sentences = _sentences(source), _sentences(target)
        pairs = [(sources[key], one) for key, one in sentences.items() if key in sources]
        pairs = [pair for pair in pairs or [(source, target)] if _is_empty(pair[1])]
        if not pairs:
            return
        _set(document, target, own)
        for original, empty in pairs:
            _fill(document, empty, _translation(document, original, wrapped))
    _set(document, unit, shared)


def _spelled(attributes: Mapping[str, str]) -> str:
    return "".join(f' {name}="{xml.escape(value)}"' for name, value in attributes.items())


def _set(document: Splicer, element: Element, attributes: Mapping[str, str]) -> None:
    for name, value in attributes.items():
        document.put(*setting(document.text, element.opening, name, value))


def _fill(document: Splicer, element: Element, content: Callable[[], str]) -> None:
    start, end = element.closing
    if start < end:
        document.replace(element.inside, content)
    else:
        document.replace((end - 2, end), lambda: f">{content()}</{element.prefix}{element.name}>")


def _sentences(element: Element) -> dict[str | None, Element]:
    """The parts into which an XLIFF 1.2 tool has cut a source or a target."""
    marks = (one for one in element.walk() if one.attributes.get("mtype") == "seg")
    return {mark.attributes.get("mid"): mark for mark in marks}


def _is_empty(element: Element) -> bool:
    return not element.text.strip() and next(element.children(), None) is None


def _translation(document: Splicer, source: Element, wrapped: bool) -> Callable[[], str]:
    """Once the document is translated, this gives the target's content."""
    message = Message(document, joined(_pieces(source)), wrapped=wrapped)

    def write() -> str:
        if not (pieces := message.translation()):
            return document.text[slice(*source.inside)]
        # The tags that a message adds hold text, which XML must have escaped.
        texts = (
            x.content if isinstance(x, Tag) and isinstance(x.content, str) else x for x in pieces
        )
        return document.spelled(texts, xml.escape)

    return write


def _pieces(element: Element) -> Iterator[Piece]:
    for one in element.content:
        if isinstance(one, str):
            yield one
            continue
        given = one.attributes
        kept = given.get("mtype") == "protected" or given.get("translate") == "no"
        if one.name in ("g", "pc", "mrk") and one.content and not kept:
            kinds = [Kind.BREAK] * 2 if given.get("mtype") == "seg" else [Kind.OPEN, Kind.CLOSE]
            yield Tag(kinds[0], one.opening, one.name)
            yield from _pieces(one)
            yield Tag(kinds[1], one.closing, one.name)
        elif one.name in _ENDS:
            key = given.get("rid") or given.get("startRef") or given.get("id")
            yield Tag(_ENDS[one.name], one.span, f"#{key}")
        elif end := _ANGULAR.fullmatch(given.get("id", "")):
            yield Tag(Kind.OPEN if end[1] == "START" else Kind.CLOSE, one.span, end[2])
        elif given.get("ctype") == "lb" or given.get("subType") == "xlf:lb":
            yield Tag(Kind.BREAK, one.span)
        else:
            yield Tag(Kind.NAME if kept or one.name in ("x", "ph") else Kind.MARK, one.span)
