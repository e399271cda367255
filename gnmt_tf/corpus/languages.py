"""Language codes, as options, file names and column headings spell them."""

import functools
import json
import re
from collections.abc import Sequence
from importlib import resources

from gnmt_tf.errors import UserError

Languages = tuple[str, str]

_SCRIPTS = (
    "arab|armn|beng|cyrl|deva|ethi|geor|grek|gujr|guru|hang|han[st]|hebr|jpan|khmr|knda|kore|laoo|"
    "latn|mlym|mymr|orya|sinh|taml|telu|tfng|thai|tibt"
)


@functools.cache
def _names() -> dict[str, list[str]]:
    """By each language's shortest code: its English name, then its other names and codes."""
    return json.loads((resources.files(__package__) / "languages.json").read_bytes())


@functools.cache
def _codes() -> dict[str, str]:
    """The shortest codes, by themselves, their three-letter forms and their names in CLDR."""
    codes = {name.casefold(): code for code, names in _names().items() for name in names}
    return codes | {code: code for code in _names()}


@functools.lru_cache(maxsize=4096)
def recognise(label: str) -> str | None:
    """The code for `fr`, `fra`, `fr-CA` or `French`; None for what is no language."""
    match = re.fullmatch(rf"([^\W_]+)([-_]([a-z]{{2}}|[0-9]{{3}}|{_SCRIPTS}))*", label.casefold())
    return _codes().get(match[1]) if match else None


def english_name(label: str) -> str:
    """`French` for `fr` or `fra`. What is no known language stays as it is."""
    return _names().get(recognise(label) or "", [label])[0]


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
        exact = [label for label in offered if spelling(label) == spelling(language)]
        found = exact or [label for label in offered if same(label, language)]
        if len(found) != 1:
            problem = "more than one kind of" if found else "no"
            raise UserError(f"{where}: {problem} {language!r} among its languages ({listed})")
        return found[0]

    source, target = map(one, wanted)
    if source == target:
        raise UserError(f"{where}: {' and '.join(wanted)} both name its {source!r} text")
    return source, target


def completed(labels: Languages, wanted: Languages | None) -> Languages:
    """A file's two labels. If one is blank, it is the wanted language that the other is not."""
    source, target = labels
    if wanted and bool(source) != bool(target):
        known = source or target
        other = min(wanted, key=lambda x: (same(x, known), spelling(x) == spelling(known)))
        return source or other, target or other
    return labels


def spelling(label: str) -> str:
    """The same for `fr_CA` and `fr-ca`."""
    return label.casefold().replace("_", "-")
