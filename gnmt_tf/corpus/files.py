"""From a path or URL to open files, through downloads and compression."""

import bz2
import contextlib
import dataclasses
import functools
import gzip
import itertools
import lzma
import os
import shutil
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from gnmt_tf.corpus.lines import text_lines
from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Location

HEAD_LINES = 200
"""How many lines or records tell a file's layout."""
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TAR = dict.fromkeys([".tgz", ".tbz2", ".txz"], ".tar")
_TIMEOUT_SECONDS = 60


@dataclasses.dataclass
class File:
    """An open file that can be read once."""

    name: str
    """What messages call it."""
    path: PurePosixPath
    """Its name in lower case, without the suffix of any compression."""
    stream: Any
    """Binary and buffered."""
    lenient: bool = False
    """Whether `lines` lets a rare line through that is not UTF-8."""

    @functools.cached_property
    def head(self) -> list[str]:
        """The first lines, which `lines` still gives."""
        return list(itertools.islice(self._rest, HEAD_LINES))

    def lines(self) -> Iterator[str]:
        """All the lines, once."""
        return itertools.chain(self.head, self._rest)

    @functools.cached_property
    def _rest(self) -> Iterator[str]:
        return text_lines(self.stream, self.name, lenient=self.lenient)


class Fetched(NamedTuple):
    """A file's bytes as they are stored, here or downloaded."""

    name: str
    path: str
    stream: IO[bytes]

    def open(self, *, lenient: bool = False) -> File:
        """Read it from its start. A pipe can be opened only once."""
        if self.stream.seekable():
            self.stream.seek(0)
        return decompressed(*self, lenient=lenient)


def fetch(location: Location, stack: contextlib.ExitStack) -> Fetched:
    """Open a path, or download an http(s) URL, until `stack` closes."""
    url = urllib.parse.urlsplit(location := os.fspath(location))
    if url.scheme not in ("http", "https"):
        return Fetched(location, location, stack.enter_context(Path(location).open("rb")))
    # The query may hold a token, so messages leave it out.
    name = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    download = stack.enter_context(tempfile.TemporaryFile())
    request = urllib.request.Request(location, headers={"User-Agent": "gnmt-tf", "Accept": "*/*"})
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            shutil.copyfileobj(response, download)
            if response.length:
                raise ConnectionError("the connection closed early")
    except OSError as error:
        raise UserError(f"cannot download {name}: {error}") from error
    return Fetched(name, url.path, download)


def plain_path(path: str) -> PurePosixPath:
    """In lower case, without the suffix of any compression."""
    plain = PurePosixPath(path.lower())
    if plain.suffix in _DECOMPRESSORS or plain.suffix in _TAR:
        return plain.with_suffix(_TAR.get(plain.suffix, ""))
    return plain


def decompressed(name: str, path: str, stream: Any, *, lenient: bool) -> File:
    """A stream as a file, unpacked as its path's suffix says."""
    decompress = _DECOMPRESSORS.get(PurePosixPath(path.lower()).suffix)
    return File(name, plain_path(path), decompress(stream) if decompress else stream, lenient)
