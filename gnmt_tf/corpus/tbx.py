"""TermBase eXchange (ISO 30042), in its layouts of 2008 and 2019."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import same
from gnmt_tf.corpus.source import Request, Row, Source
from gnmt_tf.corpus.xml_units import XML_LANG, Unit, elements, text_of, two_languages

_REJECTED = ("deprecated", "superseded", "notrecommended", "obsolete")


class _Term(NamedTuple):
    line: int
    text: str
    status: str


def read_tbx(file: File, request: Request) -> Source:
    """Every source term of a concept, with its preferred translation, or else its first.

    A concept that lacks one of the languages is no fault: a term base is seldom complete.
    """
    languages, concepts = two_languages(file.name, _concepts(file), request.languages)
    passed_over = Counter[str]()

    def rows() -> Iterator[Row]:
        for _, sources, targets in concepts:
            allowed = [term for term in targets or () if not term.status.startswith(_REJECTED)]
            if sources and allowed:
                best = min(allowed, key=lambda term: not term.status.startswith("preferred"))
                yield from (Row(term.line, term.text, best.text) for term in sources)
            else:
                passed_over["missing language"] += 1

    return Source(file.name, "TBX", languages, rows(), passed_over)


def _concepts(file: File) -> Iterator[Unit[list[_Term]]]:
    for concept in elements(file, "termEntry", "conceptEntry"):
        own = concept.getroottree().getroot().get(XML_LANG, "")
        sections = concept.iter("{*}langSet", "{*}langSec")
        terms = {
            section.get(XML_LANG, "").lower(): [
                _Term(term.sourceline, text_of(term, {}), _status(term))
                for term in section.iter("{*}term")
            ]
            for section in sorted(sections, key=lambda x: not same(x.get(XML_LANG, ""), own))
        }
        yield Unit(concept.sourceline, terms)


def _status(term: Any) -> str:
    """From a note beside the term, or an element of the note's name, as TBX 3's DCT style has."""
    for note in term.getparent().iter("{*}*"):
        kind = note.get("type") or note.tag.rpartition("}")[2]
        if kind in ("administrativeStatus", "normativeAuthorization", "usageStatus"):
            return (note.text or "").strip().lower()
    return ""
