"""Translation Memory eXchange."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import same
from gnmt_tf.corpus.source import Request, Row, Source
from gnmt_tf.corpus.xml_units import XML_LANG, Unit, elements, text_of, two_languages


def read_tmx(file: File, request: Request) -> Source:
    """Its header says which of two languages is the source."""
    languages, units = two_languages(file.name, _units(file), request.languages)
    rows = (
        Row(unit.line, "", "", "missing language")
        if source is None or target is None
        else Row(unit.line, source, target)
        for unit, source, target in units
    )
    return Source(file.name, "TMX", languages, rows, Counter())


def _units(file: File) -> Iterator[Unit[str]]:
    declared = ""
    for element in elements(file, "tu", "header"):
        if element.tag.endswith("header"):
            declared = element.get("srclang", "")
            continue
        variants = {_language(variant): variant for variant in element.iterchildren("{*}tuv")}
        labels, codes = sorted(variants, key=lambda x: not same(x, declared)), dict[Any, int]()
        segments = {x: next(variants[x].iterchildren("{*}seg"), None) for x in labels if x}
        yield Unit(element.sourceline, {x: text_of(one, codes) for x, one in segments.items()})


def _language(variant: Any) -> str:
    """TMX 1.1 has `lang`."""
    return (variant.get(XML_LANG) or variant.get("lang", "")).lower()
