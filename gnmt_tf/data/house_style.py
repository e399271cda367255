"""One typography for the target side of a corpus, so that a model writes only one."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Self

from gnmt_tf.text.typography import clean

_QUOTES = ('""', "“”", "„“", "«»", "「」")
# Marks that some languages set off with a space, and the place where that space would be.
_SPACINGS = (
    r"(?<=[^\s?!]) ?(?=[?!]+(?!\w))",
    r"(?<=\S) ?(?=[:;](?: |$))",
    r"(?<=«) ?(?=\S)|(?<=\S) ?(?=»)",
)


@dataclasses.dataclass(frozen=True)
class HouseStyle:
    """The quotation marks and the spacing of punctuation that most of a corpus uses."""

    quotes: str
    spacings: tuple[str, ...]

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        """Take the majority's habits from texts as they were written."""
        written = "\n".join(texts)
        quotes = max(_QUOTES, key=lambda q: len(re.findall(f"{q[0]}[^{q}\n]+{q[1]}", written)))
        cleaned = "\n".join(map(clean, texts))
        spacings = []
        for place in _SPACINGS:
            found = re.findall(place, cleaned, re.MULTILINE)
            spacings.append(" " if 2 * found.count(" ") > len(found) else "")
        return cls(quotes, tuple(spacings))

    def __call__(self, text: str) -> str:
        """Clean `text` and set it in this style."""
        text = re.sub(r'"([^"]+)"', rf"{self.quotes[0]}\1{self.quotes[1]}", clean(text))
        for place, space in zip(_SPACINGS, self.spacings, strict=True):
            text = re.sub(place, space, text)
        return text
