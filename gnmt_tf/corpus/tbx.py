"""TermBase eXchange (ISO 30042), in its layouts of 2008 and 2019."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import Languages, choose, same
from gnmt_tf.corpus.source import Row, Source

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_REJECTED = ("deprecated", "superseded", "notrecommended", "obsolete")


def read_tbx(file: File, wanted: Languages | None) -> Source:
    """Every source term of a concept, with its preferred translation, or else its first.

    A concept that lacks one of the languages gives no row: a term base is seldom complete.
    """
    root = etree.parse(file.stream, etree.XMLParser(resolve_entities=False)).getroot()
    concepts = [
        {
            section.get(_LANGUAGE, "").lower(): list(section.iter("{*}term"))
            for section in concept.iter("{*}langSet", "{*}langSec")
        }
        for concept in root.iter("{*}termEntry", "{*}conceptEntry")
    ]
    offered = list(dict.fromkeys(label for concept in concepts for label in concept))
    offered.sort(key=lambda label: not same(label, root.get(_LANGUAGE, "")))
    source, target = choose(offered, wanted, f"{file.name}, line {root.sourceline}")

    def rows() -> Iterator[Row]:
        for concept in concepts:
            allowed = [x for x in concept.get(target, ()) if not _status(x).startswith(_REJECTED)]
            allowed.sort(key=lambda term: not _status(term).startswith("preferred"))
            for term in concept.get(source, ()) if allowed else ():
                yield Row(term.sourceline, *("".join(x.itertext()) for x in (term, allowed[0])))

    return Source(file.name, "TBX", (source, target), rows())


def _status(term: Any) -> str:
    """From a note beside the term, or an element of the note's name, as TBX 3's DCT style has."""
    for note in term.getparent().iter(etree.Element):
        kind = note.get("type") or etree.QName(note).localname
        if kind in ("administrativeStatus", "normativeAuthorization", "usageStatus"):
            return (note.text or "").strip().lower()
    return ""
