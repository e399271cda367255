"""What the text rules know of two languages, so that none of the rules is tied to one."""

import dataclasses
import enum
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Self

from gnmt_tf.text.glossary import ENGLISH_PLURALS
from gnmt_tf.vocab.vocabulary import Vocabulary

FUNCTION_WORDS = 120
"""So many of the commonest words are taken for grammar."""


class Usage(enum.IntFlag):
    """How the training text uses a source word, whatever its case."""

    SEEN = enum.auto()
    COMMON = enum.auto()
    """It is an ordinary word: it is often in lower case."""
    FUNCTION = enum.auto()
    ACRONYM = enum.auto()
    """It is often in capitals, as `US` is."""
    ABBREVIATION = enum.auto()
    """Its full stop seldom ends a sentence."""


@dataclasses.dataclass(frozen=True)
class TextProfile:
    """Facts from the training text. The defaults are for models of the formats before 5."""

    alphabet: str
    """The source characters that the model knows. Words with other letters are copied."""
    words: Mapping[str, Usage]
    """In lower case, commonest first."""
    spaced_target: bool
    """Whether the target language puts spaces between words and sentences."""
    longest: int
    """The longest sentence that the model is trusted with, in pieces."""
    number_endings: Sequence[str] = ("st", "nd", "rd", "th", "s")
    """Letters after digits that are grammar in either language, and not a unit."""
    plurals: Sequence[Sequence[str]] = ENGLISH_PLURALS
    """Endings of source words, each with what replaces it in the plural."""
    quotes: Sequence[str] = ()
    """The target's opening and closing quotation marks, with their spaces."""
    annotated: bool = False
    """Whether the network has learned to read numbers' hints and terms' translations."""

    def stored(self) -> dict[str, Any]:
        """For JSON, with the words of each usage in one string."""
        by_usage = defaultdict(list)
        for word, usage in self.words.items():
            by_usage[str(int(usage))].append(word)
        words = {usage: " ".join(listed) for usage, listed in by_usage.items()}
        return vars(self) | {"words": words}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], vocabulary: Vocabulary) -> Self:
        """Formats before 5 list only abbreviations, so their pieces stand in for the words."""
        fields = dict(stored)
        if "words" in fields:
            listed = fields["words"].items()
            fields["words"] = {w: Usage(int(usage)) for usage, text in listed for w in text.split()}
            return cls(**fields)
        words = defaultdict[str, Usage](lambda: Usage.SEEN)
        pieces = [x[1:] for x in vocabulary.texts if x.startswith(" ") and x[1:].isalpha()]
        for rank, piece in enumerate(pieces):
            words[piece.lower()] |= Usage.COMMON * piece.islower() | Usage.ACRONYM * piece.isupper()
            words[piece.lower()] |= Usage.FUNCTION * (rank < 2 * FUNCTION_WORDS and piece.islower())
        for word in fields.pop("abbreviations"):
            words[word.lower()] |= Usage.ABBREVIATION
        return cls(**fields, words=dict(words))

    def joined(self, other: "TextProfile") -> Self:
        """For a model that has gone on to learn from `other`'s corpus."""
        words = {word: usage | Usage.SEEN for word, usage in other.words.items()}
        for word, usage in self.words.items():
            words[word] = usage | words.get(word, Usage.SEEN) & (Usage.ABBREVIATION | Usage.ACRONYM)
        return dataclasses.replace(
            self,
            alphabet="".join(sorted({*self.alphabet, *other.alphabet})),
            words=words,
            spaced_target=other.spaced_target,
            longest=max(self.longest, other.longest),
        )
