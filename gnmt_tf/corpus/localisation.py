"""TMX, XLIFF and gettext PO, through the Translate Toolkit."""

from collections.abc import Iterator
from typing import Any

from lxml import etree
from more_itertools import peekable
from translate.misc.xml_helpers import getXMLlang
from translate.storage import pypo, tmx, xliff, xliff2

from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import Languages, choose, same
from gnmt_tf.corpus.source import Row, Source
from gnmt_tf.errors import UserError

_HEAD_UNITS = 1000


def read_tmx(file: File, wanted: Languages | None) -> Source:
    """Stream a translation memory. Its header says which of two languages is the source."""
    declared: list[str] = []

    def units() -> Iterator[tuple[int, dict[str, str]]]:
        tags = ("{*}header", "{*}tu")
        for _, element in etree.iterparse(file.stream, tag=tags, resolve_entities=False):
            if etree.QName(element).localname == "header":
                declared.append(element.get("srclang", ""))
                continue
            unit = tmx.tmxunit.createfromxmlElement(element)
            unit.namespace = etree.QName(element).namespace
            texts = {
                (getXMLlang(node) or node.get("lang", "")).lower(): unit.getNodeText(node) or ""
                for node in unit.getlanguageNodes()
            }
            yield element.sourceline, texts
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]

    found = peekable(units())
    offered = list(dict.fromkeys(label for _, texts in found[:_HEAD_UNITS] for label in texts))
    offered.sort(key=lambda label: not any(same(label, source) for source in declared))
    source, target = choose(offered, wanted, f"{file.name}, line {found.peek((1,))[0]}")
    rows = (
        Row(line, texts[source], texts[target])
        if source in texts and target in texts
        else Row(line, "", "", "missing language")
        for line, texts in found
    )
    return Source(file.name, "TMX", (source, target), rows)


def read_xliff(file: File, wanted: Languages | None) -> Source:
    """XLIFF 1 or 2."""
    content = file.stream.read()
    root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
    if root.get("version", "1").startswith("2"):
        store: Any = xliff2.Xliff2File.parsestring(content)
        labels = root.get("srcLang"), root.get("trgLang")
    else:
        store = xliff.xlifffile.parsestring(content)
        labels = store.getsourcelanguage(), store.gettargetlanguage()
    rows = (
        Row(
            unit.xmlelement.sourceline, str(unit.source or ""), str(unit.target or ""), _doubt(unit)
        )
        for unit in store.units
    )
    return _directed(Source(file.name, "XLIFF", None, rows), labels, wanted)


def read_po(file: File, wanted: Languages | None) -> Source:
    """A gettext catalogue. A row's number counts messages, not lines."""
    try:
        store = pypo.pofile.parsestring(file.stream.read())
    except (ValueError, LookupError) as error:
        raise UserError(f"{file.name}: {error}") from None

    def rows() -> Iterator[Row]:
        messages = (u for u in store.units if u.source and not (u.isheader() or u.isobsolete()))
        for number, unit in enumerate(messages, start=1):
            sources, targets = (getattr(t, "strings", [t]) for t in (unit.source, unit.target))
            for source, target in zip(sources, targets, strict=False):
                yield Row(number, str(source), str(target or ""), _doubt(unit))

    target = store.parseheader().get("Language")
    # A catalogue does not name its source language, which is English by custom.
    source = next((w for w in wanted or () if target and not same(w, target)), "en")
    return _directed(Source(file.name, "gettext PO", None, rows()), (source, target), wanted)


def _doubt(unit: Any) -> str | None:
    """Translators mark a guess that still needs review, and it may translate another text."""
    state = unit.get_target_dom() if hasattr(unit, "get_target_dom") else None
    unfinished = state is not None and state.get("state") in ("new", "needs-translation")
    return (
        "marked as unfinished"
        if unfinished or (isinstance(unit, pypo.pounit) and unit.isfuzzy())
        else None
    )


def _directed(source: Source, labels: tuple[Any, Any], wanted: Languages | None) -> Source:
    if not all(labels):
        return source
    languages = choose(labels, wanted, f"{source.name}, line 1")
    if languages == labels:
        return source._replace(languages=languages)
    rows = (row._replace(source=row.target, target=row.source) for row in source.rows)
    return source._replace(languages=languages, rows=rows)
