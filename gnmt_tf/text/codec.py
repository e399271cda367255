"""What a corpus teaches about text, stored beside the weights that depend on it."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gnmt_tf.errors import UserError, reading
from gnmt_tf.folder import read_versioned, write_versioned
from gnmt_tf.text.profile import Profile
from gnmt_tf.text.vocabulary import Vocabulary

ALWAYS_LISTED = 190
"""Every shortlist holds this many of the commonest pieces, so they are nobody's partners."""

_VOCABULARY_FILE, _PARTNERS_FILE = "vocabulary.json", "partners.npz"


class Partners(NamedTuple):
    """Which target pieces a source calls for. Shortlists are made from these."""

    common: np.ndarray
    """The pieces that translations need most often, commonest first."""
    table: np.ndarray
    """For each source piece, the other pieces that it suggests, likeliest first."""
    weights: np.ndarray
    """For each of those, a byte: 254 times the root of the chance that it adds."""

    @classmethod
    def read(cls, path: Path) -> "Partners":
        """Format 1 stored no weights: a partner's rank then stands for its weight."""
        with reading(path), np.load(path) as arrays:
            common, table = arrays["common"], arrays["table"]
            by_rank = (254 / np.sqrt(1 + np.arange(table.shape[-1]))).astype(np.uint8)
            return cls(common, table, arrays.get("weights", by_rank * (table > 0)))


@dataclasses.dataclass(frozen=True)
class Codec:
    """A vocabulary, a text profile and the pieces' partners."""

    vocabulary: Vocabulary
    profile: Profile
    partners: Partners
    source_vocabulary: Vocabulary | None = None
    """If there is one, `vocabulary` is the target language's alone."""

    @property
    def source(self) -> Vocabulary:
        """The vocabulary that sources are read with."""
        return self.source_vocabulary or self.vocabulary

    @property
    def sizes(self) -> tuple[int, int]:
        """Of both vocabularies; 0 if the source has none of its own."""
        return len(self.vocabulary), len(self.source_vocabulary or ())

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read what `write` wrote."""
        stored = read_versioned(path := folder / _VOCABULARY_FILE)
        partners = Partners.read(folder / _PARTNERS_FILE)
        with reading(path):
            listed = {"abbreviations": tuple(stored["profile"]["abbreviations"])}
            vocabulary, *source = (
                Vocabulary(tuple(stored[key]), stored.get("segmenter", "wordpiece"))
                for key in ("pieces", "source_pieces")
                if key in stored
            )
            return cls(vocabulary, Profile(**stored["profile"] | listed), partners, *source)

    def write(self, folder: Path) -> None:
        """Add two files to `folder`."""
        content = {
            "profile": dataclasses.asdict(self.profile),
            "segmenter": self.vocabulary.segmenter,
            "pieces": self.vocabulary.learned,
        }
        if self.source_vocabulary:
            content["source_pieces"] = self.source_vocabulary.learned
        write_versioned(folder / _VOCABULARY_FILE, content)
        np.savez_compressed(folder / _PARTNERS_FILE, **self.partners._asdict())

    def fingerprint(self) -> str:
        """Differs between any two vocabularies, so that weights can name the one they need."""
        learned = (x.learned for x in (self.vocabulary, self.source_vocabulary) if x)
        return hashlib.sha256("".join(map(json.dumps, learned)).encode()).hexdigest()[:16]

    def require(self, fingerprint: str) -> None:
        """Refuse weights that were trained with another vocabulary."""
        if fingerprint != self.fingerprint():
            raise UserError(
                "vocabulary.json is not the vocabulary that the weights were trained on"
            )
