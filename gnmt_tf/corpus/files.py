"""From a path or URL to open files, through downloads, compression and archives."""

import bz2
import contextlib
import dataclasses
import functools
import gzip
import io
import lzma
import os
import shutil
import tempfile
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from more_itertools import peekable

from gnmt_tf.corpus.lines import text_lines
from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Location

_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TIMEOUT_SECONDS = 60


@dataclasses.dataclass
class File:
    """An open file that can be read once."""

    name: str
    """What messages call it."""
    path: PurePosixPath
    """Its name in lower case, without the suffix of any compression."""
    stream: io.BufferedIOBase
    lenient: bool = False
    """Whether `lines` lets a rare line through that is not UTF-8."""

    @functools.cached_property
    def lines(self) -> "peekable[str]":
        """The lines. Slicing looks ahead without using them up."""
        return peekable(text_lines(self.stream, self.name, lenient=self.lenient))


class Fetched(NamedTuple):
    """A file's bytes as they are stored, here or downloaded."""

    name: str
    path: str
    stream: IO[bytes]

    def open(self) -> File:
        """Read it from its start. A pipe can be opened only once."""
        if self.stream.seekable():
            self.stream.seek(0)
        return _decompressed(*self)


def open_file(location: Location | Fetched, stack: contextlib.ExitStack) -> File:
    """Open a path or an http(s) URL until `stack` closes."""
    return (location if isinstance(location, Fetched) else fetch(location, stack)).open()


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


def members(archive: File, stack: contextlib.ExitStack) -> list[File]:
    """The files in a zip archive, less hidden ones and those that archivers add."""
    opened = stack.enter_context(zipfile.ZipFile(archive.stream))
    return [
        _decompressed(f"{archive.name}/{name}", name, stack.enter_context(opened.open(name)))
        for name in sorted(opened.namelist())
        if not name.endswith("/") and not any(p.startswith((".", "__")) for p in name.split("/"))
    ]


def _decompressed(name: str, path: str, stream: Any) -> File:
    plain = PurePosixPath(path.lower())
    if decompress := _DECOMPRESSORS.get(plain.suffix):
        return File(name, plain.with_suffix(""), decompress(stream))
    return File(name, plain, stream)
