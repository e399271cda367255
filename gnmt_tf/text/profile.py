"""What the text rules learn from a corpus, so that none of them is tied to a language."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
import regex

from gnmt_tf.vocab.scripts import SPACED_LETTER, UNSPACED
from gnmt_tf.vocab.vocabulary import Vocabulary

_RARE_CHARACTER = 2e-6
_MAX_ABBREVIATIONS = 100
_SHORT_WORD = regex.compile(rf"(?V1)(?<![\w'.])({SPACED_LETTER}{{1,5}})\b(\. )?")
_UNSPACED = regex.compile(f"[{UNSPACED}]")


@dataclasses.dataclass(frozen=True)
class TextProfile:
    """Facts about the two languages, as the training text shows them."""

    alphabet: str
    """The source characters that the model knows. Words with other letters are copied."""
    abbreviations: tuple[str, ...]
    """Source words whose full stop does not end a sentence."""
    spaced_target: bool
    """Whether the target language puts spaces between words and sentences."""
    longest: int
    """The longest sentence that the model is trusted with, in pieces."""

    @classmethod
    def learn(
        cls, pairs: Sequence[tuple[str, str]], vocabulary: Vocabulary, source_lengths: np.ndarray
    ) -> Self:
        """Learn from clean pairs, and the length in pieces of each source that is trained on."""
        sources = "\n".join(source for source, _ in pairs)
        targets = "".join(target for _, target in pairs)
        spelled = set(vocabulary.learned)
        alphabet = [
            char
            for char, seen in Counter(sources).items()
            if seen >= _RARE_CHARACTER * len(sources) and (" " <= char <= "~" or char in spelled)
        ]
        return cls(
            alphabet="".join(sorted(alphabet)),
            abbreviations=_abbreviations(sources),
            spaced_target=3 * len(_UNSPACED.findall(targets)) < len(targets),
            longest=max(int(np.quantile(source_lengths, 0.999, method="higher")), 16),
        )

    def joined(self, other: Self) -> Self:
        """For a model that has gone on to learn from `other`'s corpus."""
        return dataclasses.replace(
            self,
            alphabet="".join(sorted({*self.alphabet, *other.alphabet})),
            abbreviations=tuple(sorted({*self.abbreviations, *other.abbreviations})),
            spaced_target=other.spaced_target,
            longest=max(self.longest, other.longest),
        )


def _abbreviations(text: str) -> tuple[str, ...]:
    """Short words that mostly come with a full stop that more text follows."""
    found = _SHORT_WORD.findall(text)
    seen = Counter(word for word, _ in found)
    dotted = Counter(word for word, dot in found if dot)
    # An ordinary word can end a sentence or two by chance, so lower case needs more evidence.
    likely = ((word, n) for word, n in dotted.most_common() if n > (3 if word.islower() else 1))
    words = [word for word, n in likely if 2 * n > seen[word]]
    return tuple(sorted(words[:_MAX_ABBREVIATIONS]))
