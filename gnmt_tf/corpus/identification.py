"""Which language a text is in, by py3langid's model of 139 languages."""

import functools
import io
import lzma
from collections import defaultdict
from collections.abc import Collection, Iterable
from importlib import resources
from typing import Any, NamedTuple

from gnmt_tf.corpus.languages import same

_CHARACTERS = 2000
"""More text than this changes no answer, and only costs time."""
_PASSAGE_CHARACTERS, _PASSAGES = 150, 40
_LEAST_BYTES = 50
_SURE = 0.8
_KIN = 3
"""A text ranks its language's close relatives, such as Bosnian for Croatian, among this many."""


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


class Evidence(NamedTuple):
    """What a sample of a corpus's side shows."""

    language: str | None = None
    """The language of nearly all of it, if that is beyond doubt."""
    possible: Collection[str] = ()

    def rules_out(self, label: str) -> bool:
        """Whether it is surely in another language. One that the model lacks is never ruled out."""
        if not self.language or any(same(label, code) for code in self.possible):
            return False
        return any(same(label, code) for code in _model().labels)


def evidence(texts: Iterable[str]) -> Evidence:
    """From passages that are spread over the texts, so that a few odd ones decide nothing."""
    passages = [""]
    for text in dict.fromkeys(texts):
        if len(passages[-1]) >= _PASSAGE_CHARACTERS:
            passages.append("")
        passages[-1] += f"{text[:_CHARACTERS]} "
    if len(passages[0].encode(errors="replace")) < _LEAST_BYTES:
        return Evidence()
    passages = passages[:: -(-len(passages) // _PASSAGES)]
    shares, possible = defaultdict[str, float](float), set[str]()
    for passage in passages:
        guesses = identify(passage)[:_KIN]
        possible.update(guess.language for guess in guesses)
        for language, confidence in guesses:
            shares[language] += confidence * len(passage) / sum(map(len, passages))
    return Evidence(next((code for code in shares if shares[code] >= _SURE), None), possible)


@functools.cache
def _model() -> Any:
    """It takes most of a second and 100 MB, so it waits for its first use.

    The library's own loader unpacks to a temporary file, which a read-only container cannot make.
    """
    import numpy as np
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    packed = (resources.files("py3langid") / MODEL_FILE).read_bytes()
    with np.load(io.BytesIO(lzma.decompress(packed))) as arrays:
        classes, features, rows = (
            arrays[x].tolist() for x in ("classes", "out_feat", "nextmove_row")
        )
        tables = arrays["ptc"], arrays["pc"], classes, arrays["nextmove"].data, features
    return LanguageIdentifier(*tables, norm_probs=True, tk_row=rows)
