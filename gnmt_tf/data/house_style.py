"""One typography for the target side of a corpus, so that a model writes only one."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import Self

from gnmt_tf.corpus.source import Pair
from gnmt_tf.text.typography import clean

_ENOUGH = 0.25
_QUOTES = ('""', "“”", "„“", "«»", "「」")
# Marks that some languages set off with a space, and the place where that space would be.
_SPACINGS = {
    "?!": r"(?<=[^\s?!]) ?(?=[?!]+(?!\w))",
    ":;": r"(?<=\S) ?(?=[:;](?: |$))",
    "«»": r"(?<=«) ?(?=\S)|(?<=\S) ?(?=»)",
}


@dataclasses.dataclass(frozen=True)
class HouseStyle:
    """The quotation marks and the spacing of punctuation that a corpus prefers."""

    quotes: str
    spacings: Sequence[str]

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        """From texts as they were written.

        Processing loses spaces and straightens quotes, never the reverse, so a share is enough.
        """
        written = "\n".join(texts)
        uses = {q: len(re.findall(f"{q[0]}[^{q}\n]+{q[1]}", written)) for q in _QUOTES}
        quotes = max(_QUOTES, key=lambda q: uses[q] * (_ENOUGH if q == '""' else 1))
        cleaned = "\n".join(map(clean, texts))
        found = (re.findall(place, cleaned, re.MULTILINE) for place in _SPACINGS.values())
        return cls(quotes, [" " * (x.count(" ") > _ENOUGH * x.count("")) for x in found])

    @property
    def spaced_quotes(self) -> tuple[str, str]:
        """The opening mark and the closing one, each with any space on its inner side."""
        opening, _, closing = self('"x"').partition("x")
        return opening, closing

    def __call__(self, text: str) -> str:
        """Clean `text` and set it in this style."""
        text = clean(text)
        if '"' in text:
            text = re.sub(r'"([^"]+)"', rf"{self.quotes[0]}\1{self.quotes[1]}", text)
        for (marks, place), space in zip(_SPACINGS.items(), self.spacings, strict=True):
            if marks[0] in text or marks[1] in text:
                text = re.sub(place, space, text)
        return text

    def pairs(self, pairs: Iterable[Pair]) -> list[Pair]:
        """With clean sources and targets in this style, less any that has nothing left."""
        return list(filter(all, ((clean(source), self(target)) for source, target in pairs)))
