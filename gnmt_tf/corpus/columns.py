"""Which columns of a table, or fields of a record, hold the source and the target."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gnmt_tf.corpus.languages import Languages, choose, recognise, same

_ROLES = {
    **dict.fromkeys(["source", "src", "original", "input", "msgid"], "source"),
    **dict.fromkeys(["target", "tgt", "trg", "translation", "translated", "output"], "target"),
    **dict.fromkeys(["reference", "msgstr"], "target"),
}
_FILLERS = re.compile(r"(text|sentence|word|phrase|segment|string)s?")
# Headings of other columns that happen to be language codes.
_NOT_LANGUAGES = ("id", "no", "nr")


class Columns(NamedTuple):
    """The numbers of the source's and the target's columns, from 0, and their languages."""

    source: int
    target: int
    languages: Languages | None = None


def by_heading(headings: Sequence[str], wanted: Languages | None, where: str) -> Columns | None:
    """The columns that `headings` name, or None if they are no headings."""
    named: dict[str, int] = {}
    roles: dict[str, int] = {}
    for index, heading in enumerate(map(str.strip, headings)):
        words = re.split(r"[\s_/()-]+", heading.casefold().strip("()"))
        telling = [word for word in words if not _FILLERS.fullmatch(word)]
        rest = "-".join(word for word in telling if word not in _ROLES)
        if recognise(rest) or rest in map(str.casefold, wanted or ()):
            if len(rest) == len(heading) or rest not in _NOT_LANGUAGES:
                named.setdefault(rest, index)
        elif rest:
            continue
        role = next((_ROLES[word] for word in telling if word in _ROLES), None if rest else "text")
        if role:
            roles.setdefault(role, index)

    asked = {label for label in named if any(same(label, w) for w in wanted or ())}
    if len(headings) > 2:
        named = {k: v for k, v in named.items() if k in asked or k not in _NOT_LANGUAGES}
    # "English" beside "Anglais" is a translation, not a pair of headings.
    if len({label if "-" in label else recognise(label) for label in named}) > 1:
        offered = sorted(named, key=lambda label: named[label] != roles.get("source"))
        source, target = choose(offered, wanted, where)
        return Columns(named[source], named[target], (source, target))
    if "target" in roles and (first := roles.get("source", roles.get("text"))) is not None:
        return Columns(first, roles["target"])
    return None


def by_content(rows: Sequence[Sequence[str]]) -> Columns:
    """The first two columns of equally wide rows that hold neither identifiers nor one constant."""

    def is_text(cells: Sequence[str]) -> bool:
        wordy = sum(
            bool(re.search(r"[^\W\d]", c) and not re.fullmatch(r"\S*\d\S*", c)) for c in cells
        )
        return 2 * wordy > len(cells) and (len(cells) < 5 or len(set(cells)) > 1)

    textual = [index for index, cells in enumerate(zip(*rows, strict=True)) if is_text(cells)]
    return Columns(textual[0], textual[1]) if len(textual) > 1 else Columns(0, 1)
