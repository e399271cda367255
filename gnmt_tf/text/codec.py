"""What a corpus teaches about text, stored beside the weights that depend on it."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gnmt_tf.errors import UserError
from gnmt_tf.folder import read_versioned, write_versioned
from gnmt_tf.text.profile import Profile
from gnmt_tf.text.vocabulary import Vocabulary

_VOCABULARY_FILE, _PARTNERS_FILE = "vocabulary.json", "partners.npz"


class Partners(NamedTuple):
    """Which target pieces a source calls for. Shortlists are made from these."""

    common: np.ndarray
    """The pieces that any translation may need."""
    table: np.ndarray
    """For each source piece, the other pieces that it suggests, likeliest first."""


@dataclasses.dataclass(frozen=True)
class Codec:
    """A vocabulary, a text profile and the pieces' partners."""

    vocabulary: Vocabulary
    profile: Profile
    partners: Partners

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read what `write` wrote."""
        stored = read_versioned(folder / _VOCABULARY_FILE)
        profile = stored["profile"] | {"abbreviations": tuple(stored["profile"]["abbreviations"])}
        with np.load(folder / _PARTNERS_FILE) as arrays:
            partners = Partners(**arrays)
        return cls(Vocabulary(tuple(stored["pieces"])), Profile(**profile), partners)

    def write(self, folder: Path) -> None:
        """Add two files to `folder`."""
        content = {"profile": dataclasses.asdict(self.profile), "pieces": self.vocabulary.learned}
        write_versioned(folder / _VOCABULARY_FILE, content)
        np.savez_compressed(folder / _PARTNERS_FILE, **self.partners._asdict())

    def fingerprint(self) -> str:
        """Differs between any two vocabularies, so that weights can name the one they need."""
        return hashlib.sha256(json.dumps(self.vocabulary.learned).encode()).hexdigest()[:16]

    def require(self, fingerprint: str) -> None:
        """Refuse weights that were trained with another vocabulary."""
        if fingerprint != self.fingerprint():
            raise UserError(
                "vocabulary.json is not the vocabulary that the weights were trained on"
            )
