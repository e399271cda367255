"""What TMX, XLIFF and TBX share: a stream of units, each with text in several languages."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lxml import etree
from more_itertools import spy

from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import Languages, choose, recognise, same, spelling
from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_ROW_BYTES

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
MAX_UNIT_BYTES = 128 << 20
"""Generous, since a CAT tool may embed the original document before the first unit."""
MAX_UNIT_NODES = 1_000_000
_BLOCK_BYTES = 1 << 16
_KEPT = MAX_ROW_BYTES + 1
"""Enough of a text to show that it is too long."""
_HEAD_UNITS = 1000
_STANDALONE = ("x", "ph")
# Their content is the original format's own code.
_PAIRED = ("bpt", "ept", "it", "ut")


class Unit[T](NamedTuple):
    """A translation unit or a concept: what it has, by language."""

    line: int
    texts: dict[str, T]
    fault: str | None = None


def elements(file: File, *names: str) -> Iterator[Any]:
    """Each element with one of these names, once it is whole. Only its ancestors are kept."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        resolve_entities="internal",
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
        huge_tree=True,
    )
    size = nodes = 0
    while block := file.stream.read(_BLOCK_BYTES):
        size, nodes = size + len(block), nodes + sum(map(block.count, (b"<", b'="', b"='")))
        if size > MAX_UNIT_BYTES or nodes > MAX_UNIT_NODES:
            raise UserError(
                f"{file.name} has over {MAX_UNIT_BYTES >> 20} MB, or {MAX_UNIT_NODES:,} tags and "
                f"attributes, without the end of a <{names[0]}>"
            )
        parser.feed(block)
        for _, element in parser.read_events():
            yield element
            element.clear()
            size = nodes = 0
            while (parent := element.getparent()) is not None:
                while (earlier := element.getprevious()) is not None:
                    parent.remove(earlier)
                element = parent
    parser.close()


def text_of(element: Any, codes: dict[Any, int]) -> str:
    """A segment's text without its formatting. A code that stands for something becomes `{1}`.

    `codes` numbers them, so that the sides of a unit agree.
    """
    if element is None or not len(element):
        return "" if element is None else (element.text or "")[:_KEPT]
    parts, met = [], Counter[str]()
    walk = etree.iterwalk(element, events=("start", "end"))
    for event, node in walk:
        name = node.tag.rpartition("}")[2]
        if event == "end":
            parts.append("" if node is element else node.tail or "")
        elif name in _STANDALONE:
            walk.skip_subtree()
            met[code := node.get("id") or node.get("x") or node.text or ""] += 1
            number = 0 if _is_break(node) else codes.setdefault((code, met[code]), len(codes) + 1)
            parts.append(f"{{{number}}}" if number else " ")
        elif name in _PAIRED or node.get("mtype") == "x-sdl-deleted":
            walk.skip_subtree()
        else:
            parts.append(node.text or "")
    return "".join(parts)[:_KEPT]


def _is_break(code: Any) -> bool:
    kind = code.get("ctype") or code.get("subType") or code.get("type")
    return kind in ("lb", "xlf:lb") or bool(re.fullmatch(r"<br\s*/?>", code.text or ""))


def two_languages[T](
    name: str, units: Iterable[Unit[T]], wanted: Languages | None
) -> tuple[Languages, Iterator[tuple[Unit[T], T | None, T | None]]]:
    """The source and target languages, and each unit with what it has in them.

    Unless they are `wanted`, they are the first units' only two, in the order that they come.
    """
    head, units = spy(units, _HEAD_UNITS)
    if not head:
        raise UserError(f"{name} has no translation units")
    where = f"{name}, line {head[0].line}"
    seen = dict.fromkeys(label for unit in head for label in unit.texts)
    codes = list(dict.fromkeys(recognise(label) or label for label in seen))
    languages = wanted or choose(codes if len(seen) > len(codes) == 2 else list(seen), None, where)
    rivals = {spelling(one) for one in languages}
    spelled = set(map(spelling, seen))

    @functools.lru_cache(maxsize=1000)
    def label_for(language: str, labels: Sequence[str]) -> str | None:
        """`en` is met by `en-US` in one unit and `en-GB` in the next, but `en-GB` by itself."""
        own = spelling(language)
        strict = "-" in own and own in spelled
        exact = [x for x in labels if spelling(x) == own]
        kinds = [x for x in labels if same(x, own) and spelling(x) not in rivals]
        found = exact or [x for x in kinds if not (strict and "-" in spelling(x))]
        scripts = {x for x in spelled if same(x, own) and re.match(r"zh-|\w+-[a-z]{4}\b", x)}
        if len(found) > 1 or (found and not exact and len(scripts) > 1):
            raise UserError(
                f"{where}: more than one kind of {language!r} among its languages "
                f"({', '.join(seen)}); choose with --langs SRC TGT"
            )
        return found[0] if found else None

    def selected() -> Iterator[tuple[Unit[T], T | None, T | None]]:
        any_pair = False
        for unit in units:
            a, b = (label_for(language, tuple(unit.texts)) for language in languages)
            any_pair |= a is not None and b is not None
            yield unit, unit.texts.get(a or ""), unit.texts.get(b or "")
        if not any_pair:
            choose(list(seen), languages, where)  # names the one that is missing

    return languages, selected()
