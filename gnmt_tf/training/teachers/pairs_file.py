"""A file of pairs that grows chunk by chunk, and that a killed process can go on with.

A chunk is first stored in `PAIRS.progress`, which is replaced atomically, and only then appended.
So whatever a kill leaves at the end of the file is completed, and nothing is ever cut off.
"""

import contextlib
import dataclasses
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import filelock

from gnmt_tf.errors import UserError, reading
from gnmt_tf.formats import atomic


@dataclasses.dataclass(frozen=True)
class Progress:
    """How far the teacher has come."""

    recipe: Mapping[str, Any]
    """The options that decide the translations."""
    lines: int = 0
    """How many lines of the text are dealt with."""
    digest: str = ""
    """Of those lines."""
    kept: int = 0
    dropped: Mapping[str, int] = dataclasses.field(default_factory=dict)
    offset: int = 0
    """Where the last chunk starts in the file."""
    chunk: str = ""

    @property
    def end(self) -> int:
        """The file's size with that chunk."""
        return self.offset + len(self.chunk.encode())


class PairsFile:
    """Appends to the file of pairs. `open` makes one."""

    def __init__(self, path: Path, recipe: Mapping[str, Any]) -> None:
        self._path, self._record = path, path.with_name(f"{path.name}.progress")
        self.progress = Progress(recipe)
        if not path.exists() or not path.stat().st_size:
            return
        if not self._record.exists():
            raise UserError(f"{path} exists, and has no {self._record.name}: choose a new name")
        with reading(self._record):
            self.progress = Progress(**json.loads(self._record.read_bytes()))
        for key, value in recipe.items():
            if (before := self.progress.recipe.get(key)) != value:
                raise UserError(f"{path} was started with {key} {before}, not {value}")
        self._complete()

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, recipe: Mapping[str, Any]) -> Iterator[Self]:
        """Claim a new file, or one that was started with the same `recipe`."""
        marker = path.with_name(f".{path.name}.lock")
        try:
            lock = filelock.FileLock(marker).acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"another process is writing {path}") from None
        with lock:
            try:
                yield cls(path, recipe)
            finally:
                with contextlib.suppress(OSError):
                    marker.unlink()

    def append(
        self, pairs: list[tuple[str, str]], dropped: Counter[str], lines: int, digest: str
    ) -> None:
        """Add the pairs that bring the work up to line `lines`."""
        before = self.progress
        self.progress = Progress(
            before.recipe,
            lines,
            digest,
            before.kept + len(pairs),
            dict(Counter(before.dropped) + dropped),
            before.end,
            "".join(f"{source}\t{target}\n" for source, target in pairs),
        )
        with atomic.publish(self._record) as staged:
            staged.write_text(json.dumps(dataclasses.asdict(self.progress)))
        self._complete()

    def _complete(self) -> None:
        """Write whatever the file lacks of the last chunk."""
        chunk, offset = self.progress.chunk.encode(), self.progress.offset
        with atomic.writing(self._path), self._path.open("a+b") as file:
            size = file.tell()
            file.seek(offset)
            if size < offset or not chunk.startswith(file.read(len(chunk) + 1)):
                raise UserError(f"{self._path} has changed since it was written: choose a new name")
            file.write(chunk[size - offset :])
            file.flush()
            os.fsync(file.fileno())
