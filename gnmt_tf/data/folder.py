"""A data folder, which `prepare` makes, and which a run holds as its `data/`:

data.json          the corpora, their languages and digest, and the settings that were learned for
pairs.txt          the cleaned pairs, and in pairs.npy where each lies; a run may share another's
dev.json           the dev sets
vocabulary.json    with partners.npz: as in a model folder
rewriting.json     the target's typography, and which words translate each other
"""

import dataclasses
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from gnmt_tf.corpus.source import Pair
from gnmt_tf.data.store import INDEX_FILE, Part
from gnmt_tf.errors import UserError, reading
from gnmt_tf.folder import read_versioned, write_versioned
from gnmt_tf.formats import atomic
from gnmt_tf.formats.locations import Locations, listed

DESCRIPTION, DEV_FILE, REWRITING_FILE = "data.json", "dev.json", "rewriting.json"
LEARNED_FILES = ("vocabulary.json", "partners.npz", REWRITING_FILE)
_TOKENISED = re.compile(r"(\d+/)?(ids|lengths)\.u\d\d")

DevSets = dict[str, list[Pair]]


@dataclasses.dataclass(frozen=True)
class DataFolder:
    """Reads and replaces the folder's small files. Nothing here needs TensorFlow."""

    path: Path

    @classmethod
    def find(cls, corpus: Locations) -> Self | None:
        """The data folder that is given in place of corpus files, if one is."""
        folders = [cls(Path(one)) for one in listed(corpus) if Path(one).is_dir()]
        for folder in folders:
            if not folder.has_pairs:
                raise UserError(
                    f"{folder.path} is a folder that `prepare` did not make: name files"
                )
            if len(listed(corpus)) > 1:
                raise UserError(f"{folder.path} comes alone: prepare all the corpora together")
        return folders[0] if folders else None

    @property
    def has_pairs(self) -> bool:
        """Whether it is complete, with pairs of its own."""
        return (self.path / DESCRIPTION).is_file() and (self.path / INDEX_FILE).is_file()

    def facts(self) -> dict[str, Any]:
        """What `describe` was given."""
        return read_versioned(self.path / DESCRIPTION)

    def describe(self, facts: Mapping[str, Any]) -> None:
        """Write `data.json`."""
        write_versioned(self.path / DESCRIPTION, dict(facts))

    def parts(self) -> list[Part]:
        """The corpora, in the order of their pairs."""
        with reading(self.path / DESCRIPTION):
            return [Part(*part) for part in self.facts()["parts"]]

    def dev(self) -> DevSets:
        """By name."""
        with reading(path := self.path / DEV_FILE):
            stored = json.loads(path.read_bytes()).items()
            return {name: [(source, target) for source, target in rows] for name, rows in stored}

    def write_dev(self, sets: DevSets) -> None:
        """For `dev` to read."""
        (self.path / DEV_FILE).write_text(json.dumps(sets), "utf-8")

    def copy_from(self, other: "DataFolder", *names: str) -> None:
        """Add these files of another folder."""
        for name in names:
            shutil.copyfile(other.path / name, self.path / name)

    def move_into(self, other: "DataFolder") -> None:
        """Replace `other`'s files with these, and remove the tokenised text of earlier formats.

        The description goes first and comes back last, so that a kill leaves no false one.
        """
        other.path.mkdir(exist_ok=True)
        (other.path / DESCRIPTION).unlink(missing_ok=True)
        for file in sorted(self.path.iterdir(), key=lambda file: file.name == DESCRIPTION):
            atomic.flush(file)
            file.replace(other.path / file.name)
        for file in list(other.path.glob("**/*.u??")):
            if _TOKENISED.fullmatch(file.relative_to(other.path).as_posix()):
                file.unlink()
                if not any(file.parent.iterdir()):
                    file.parent.rmdir()
