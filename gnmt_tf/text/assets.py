"""The vocabularies, text profile and lexical table, which are stored beside the weights."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Self

import numpy as np

from gnmt_tf.errors import UserError, reading
from gnmt_tf.folder import read_versioned, write_versioned
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.vocab.bigrams import NO_BIGRAMS
from gnmt_tf.vocab.lexical_table import LexicalTable
from gnmt_tf.vocab.vocabulary import Vocabulary

_VOCABULARY_FILE, _LEXICAL_TABLE_FILE = "vocabulary.json", "partners.npz"


@dataclasses.dataclass(frozen=True)
class TextAssets:
    """A vocabulary, a text profile, a lexical table and bigrams."""

    vocabulary: Vocabulary
    profile: TextProfile
    lexical_table: LexicalTable
    source_vocabulary: Vocabulary | None = None
    """If there is one, `vocabulary` is the target language's alone."""
    bigrams: np.ndarray = dataclasses.field(default_factory=NO_BIGRAMS.copy)
    """Of source pieces. Formats before 5 have none."""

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
        with reading(tables := folder / _LEXICAL_TABLE_FILE), np.load(tables) as arrays:
            lexical_table = LexicalTable.from_stored(arrays)
            bigrams = arrays.get("bigrams", NO_BIGRAMS)
        with reading(path):
            vocabulary, *source = (
                Vocabulary(tuple(stored[key]), stored.get("segmenter", "wordpiece"))
                for key in ("pieces", "source_pieces")
                if key in stored
            )
            return cls(
                vocabulary,
                TextProfile.from_stored(stored["profile"], [*source, vocabulary][0]),
                lexical_table,
                source[0] if source else None,
                bigrams,
            )

    def write(self, folder: Path) -> None:
        """Add two files to `folder`."""
        content = {
            "profile": self.profile.stored(),
            "segmenter": self.vocabulary.segmenter,
            "pieces": self.vocabulary.learned,
        }
        if self.source_vocabulary:
            content["source_pieces"] = self.source_vocabulary.learned
        write_versioned(folder / _VOCABULARY_FILE, content)
        tables = self.lexical_table._asdict()
        np.savez_compressed(folder / _LEXICAL_TABLE_FILE, bigrams=self.bigrams, **tables)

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
