"""Language codes, as options, file names and column headings spell them."""

import functools
import json
import re
from collections.abc import Sequence
from importlib import resources

from gnmt_tf.errors import UserError

Languages = tuple[str, str]


@functools.cache
def _codes() -> dict[str, str]:
    """Two-letter codes, by themselves, their three-letter forms and their names in CLDR."""
    table = json.loads((resources.files(__package__) / "languages.json").read_bytes())
    return {name: code for code, names in table.items() for name in names} | {x: x for x in table}


def recognise(label: str) -> str | None:
    """The code for `fr`, `fra`, `fr-CA` or `French`; None for what is no language."""
    match = re.fullmatch(r"([^\W_]+)([-_]([a-z]{2}|[0-9]{3}|han[st]|latn|cyrl))*", label.casefold())
    return _codes().get(match[1]) if match else None


def target_code(languages: Languages | None) -> str | None:
    """Of the second language, if it is a known one."""
    return recognise(languages[1]) if languages else None


def same(a: str, b: str) -> bool:
    """Whether two labels name one language, regions aside."""
    return (recognise(a) or a.casefold()) == (recognise(b) or b.casefold())


def choose(offered: Sequence[str], wanted: Languages | None, where: str) -> Languages:
    """Which two of a file's language labels are the source and the target."""
    listed = ", ".join(offered) or "none"
    if wanted is None:
        if len(offered) != 2:
            raise UserError(f"{where}: its languages are {listed}; choose two with --langs SRC TGT")
        return offered[0], offered[1]

    def one(language: str) -> str:
        exact = [label for label in offered if _spelling(label) == _spelling(language)]
        found = exact or [label for label in offered if same(label, language)]
        if len(found) != 1:
            problem = "more than one kind of" if found else "no"
            raise UserError(f"{where}: {problem} {language!r} among its languages ({listed})")
        return found[0]

    source, target = map(one, wanted)
    if source == target:
        raise UserError(f"{where}: {' and '.join(wanted)} both name its {source!r} text")
    return source, target


def _spelling(label: str) -> str:
    return label.casefold().replace("_", "-")
