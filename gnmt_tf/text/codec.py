"""What a corpus teaches about text, stored beside the weights that depend on it."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Self

from gnmt_tf.errors import UserError
from gnmt_tf.folder import read_versioned, write_versioned
from gnmt_tf.text.profile import Profile
from gnmt_tf.text.vocabulary import Vocabulary


@dataclasses.dataclass(frozen=True)
class Codec:
    """A vocabulary and a text profile."""

    vocabulary: Vocabulary
    profile: Profile

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read what `write` wrote."""
        stored = read_versioned(path)
        profile = stored["profile"] | {"abbreviations": tuple(stored["profile"]["abbreviations"])}
        return cls(Vocabulary(tuple(stored["pieces"])), Profile(**profile))

    def write(self, path: Path) -> None:
        """Store as JSON."""
        profile = dataclasses.asdict(self.profile)
        write_versioned(path, {"profile": profile, "pieces": self.vocabulary.learned})

    def fingerprint(self) -> str:
        """Differs between any two vocabularies, so that weights can name the one they need."""
        return hashlib.sha256(json.dumps(self.vocabulary.learned).encode()).hexdigest()[:16]

    def require(self, fingerprint: str) -> None:
        """Refuse weights that were trained with another vocabulary."""
        if fingerprint != self.fingerprint():
            raise UserError("vocabulary.json is not the vocabulary that the weights were trained on")
