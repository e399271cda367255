"""XLIFF 1 and 2, and the dialects of CAT tools."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from more_itertools import spy

from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import Languages, completed
from gnmt_tf.corpus.source import Request, Row, Source
from gnmt_tf.corpus.xml_units import XML_LANG, Unit, elements, text_of, two_languages

# The states of XLIFF 1, of XLIFF 2 and of Trados whose target may translate another text, or none.
_UNFINISHED = ("new", "needs-translation", "needs-l10n", "initial", "Draft", "RejectedTranslation")
_UNNAMED = ("source", "target")


def read_xliff(file: File, request: Request) -> Source:
    """A row for each segment. Each `<file>` in it has languages of its own."""
    head, segments = spy(_segments(file))
    named = [label for _, labels, _, _ in head for label in labels if label]
    wanted = request.languages if named else None
    units = (
        Unit(line, dict(zip(_labels(labels, wanted), texts, strict=True)), fault)
        for line, labels, texts, fault in segments
    )
    languages, selected = two_languages(file.name, units, wanted)
    rows = (
        Row(unit.line, "", "", "missing language")
        if source is None or target is None
        else Row(unit.line, source, target, unit.fault)
        for unit, source, target in selected
    )
    known = not set(languages) & set(_UNNAMED)
    return Source(file.name, "XLIFF", languages if known else None, rows, Counter())


def _labels(labels: Languages, wanted: Languages | None) -> Languages:
    """Two different names for a segment's sides. Many tools copy the source's language to both."""
    source, target = completed((labels[0], "" if labels[0] == labels[1] else labels[1]), wanted)
    return source or _UNNAMED[0], target if target and target != source else _UNNAMED[1]


def _segments(file: File) -> Iterator[tuple[int, Languages, list[str], str | None]]:
    """Each one's line, declared languages, source and target, and fault."""
    for unit in elements(file, "trans-unit", "unit"):
        around = [unit, *unit.iterancestors()]
        source = _inherited(around, "source-language", "srcLang")
        target = _inherited(around, "target-language", "trgLang")
        locked = _inherited(around, "translate") == "no"
        for *sides, states in _sides(unit):
            own = ["" if side is None else side.get(XML_LANG, "") for side in sides]
            fault = "marked as unfinished" if set(states) & set(_UNFINISHED) else None
            codes: dict[Any, int] = {}
            yield (
                unit.sourceline,
                (source or own[0], target or own[1]),
                [text_of(side, codes) for side in sides],
                "not for translation" if locked else fault,
            )


def _inherited(around: list[Any], *names: str) -> str:
    return next((value for node in around for name in names if (value := node.get(name))), "")


def _sides(unit: Any) -> Iterator[tuple[Any, Any, list[str | None]]]:
    """The source and target elements of each segment, and the states that it is given."""
    for segment in list(unit.iterchildren("{*}segment")) or [unit]:
        source, cut, target = (
            next(segment.iterchildren(f"{{*}}{name}"), None)
            for name in ("source", "seg-source", "target")
        )
        states = [node.get("state") for node in (segment, target) if node is not None]
        sources, targets = _marked(cut), _marked(target)
        if not (sources and targets):
            yield source, target, states
            continue
        trados = {node.get("id"): node.get("conf") for node in unit.iter("{*}seg")}
        for number, mark in sources.items():
            yield mark, targets.get(number), [*states, trados.get(number)]


def _marked(side: Any) -> dict[str, Any]:
    """XLIFF 1 marks a unit's segments inside its text."""
    marks = () if side is None else side.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}
