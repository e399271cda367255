"""From the languages that a request names to the model that answers it."""

import re
from collections.abc import Sequence
from typing import Any

from gnmt_tf.corpus.identification import Guess, identify
from gnmt_tf.corpus.languages import Languages, english_name, recognise, same
from gnmt_tf.server.refusals import RefusalError
from gnmt_tf.server.version import ModelVersion

_SURE = 0.75
"""Below this, a guess that no model can use gives way to one that a model can."""


def code(label: str) -> str:
    """A model's label for a language, as clients spell it: `fra` is `fr`, `pt_BR` is `pt-BR`."""
    language, *rest = re.split("[-_]", label)
    return "-".join([recognise(language) or language, *rest])


def describe(label: str) -> dict[str, str]:
    """Its code and its English name."""
    language, _, variety = code(label).partition("-")
    name = english_name(language)
    return {"code": code(label), "name": f"{name} ({variety})" if variety else name}


def offered(models: Sequence[ModelVersion]) -> list[dict[str, Any]]:
    """Each language, and those that it can be translated to. That includes itself."""
    targets: dict[str, set[str]] = {}
    for source, target in _pairs(models).values():
        targets.setdefault(source, {source}).add(target)
        targets.setdefault(target, {target})
    return [describe(label) | {"targets": sorted(found)} for label, found in targets.items()]


def detect_source(models: Sequence[ModelVersion], text: str, target: str) -> Guess:
    """A few words tell little, so unless it is sure, this chooses a language that is served."""
    if not (sources := [a for a, b in _pairs(models).values() if _fits(b, target)]):
        raise RefusalError(f"no model translates to {target}")
    guesses = identify(text)
    if guesses[0].confidence >= _SURE:
        return guesses[0]
    usable = (Guess(x, p) for language, p in guesses for x in sources if same(x, language))
    return next(usable, Guess(sources[0], 0.0))


def model_for(models: Sequence[ModelVersion], source: str, target: str) -> ModelVersion | None:
    """The first whose languages fit best, or None if the text is in the target language already."""
    pairs = _pairs(models)

    def exact(model: ModelVersion) -> tuple[bool, bool]:
        a, b = map(str.casefold, pairs[model])
        return b == code(target).casefold(), a == code(source).casefold()

    if fitting := [one for one, (a, b) in pairs.items() if same(a, source) and _fits(b, target)]:
        return max(fitting, key=exact)
    if _fits(source, target):
        return None
    served = ", ".join(f"{a} to {b}" for a, b in pairs.values()) or "none that knows its languages"
    raise RefusalError(f"no model translates {source} to {target}; there are: {served}")


def _fits(a: str, b: str) -> bool:
    """`fr` can stand for `fr-CA`, but `zh-Hans` not for `zh-Hant`."""
    varieties = {code(label).casefold().partition("-")[2] for label in (a, b)}
    return same(a, b) and len(varieties - {""}) < 2


def _pairs(models: Sequence[ModelVersion]) -> dict[ModelVersion, Languages]:
    return {x: (code(x.languages[0]), code(x.languages[1])) for x in models if x.languages}
