"""Which language a text is in, by py3langid's model of 139 languages."""

import functools
from collections.abc import Collection
from typing import Any, NamedTuple

from gnmt_tf.corpus.languages import same

_CHARACTERS = 2000
"""More text than this changes no answer, and only costs time."""


class Guess(NamedTuple):
    """A language's ISO 639 code, and the probability that a text is in it."""

    language: str
    confidence: float


def identify(text: str, among: Collection[str] = ()) -> list[Guess]:
    """The languages that `text` may be in, likeliest first. One or two words tell little.

    With `among`, the text is taken to be in one of those languages, and they come back as they
    are spelled there; one that the model lacks has a confidence of 0.
    """
    guesses = [Guess(*one) for one in _model().rank(text[:_CHARACTERS])]
    if not among:
        return [guess for guess in guesses if guess.language != "zxx"]  # "no language"
    shares = {label: sum(p for code, p in guesses if same(code, label)) for label in among}
    total = sum(shares.values()) or 1.0
    ranked = sorted(shares, key=lambda label: -shares[label])
    return [Guess(label, shares[label] / total) for label in ranked]


@functools.cache
def _model() -> Any:
    """It takes most of a second and 100 MB, so it waits for its first use."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
