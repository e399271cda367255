"""Finds the corpus in a zip or tar archive."""

import contextlib
import functools
import itertools
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Collection
from pathlib import PurePosixPath
from typing import Any

from gnmt_tf.corpus import aligned, tables
from gnmt_tf.corpus.files import File, decompressed, plain_path
from gnmt_tf.corpus.languages import Languages, choose
from gnmt_tf.errors import UserError

SUFFIXES = (".zip", ".tar")
MAX_MEMBERS = 10_000
_NOTES = re.compile(
    r"_?(about|readme|licen[cs]e|copying|notice|(dataset_)?infos?|manifest|metadata)\b.*"
)
_LISTED = 6


def corpus_in(
    archive: File, formats: Collection[str], wanted: Languages | None, stack: contextlib.ExitStack
) -> list[File]:
    """The one file, or the two aligned ones, among an archive's notes. `formats` are suffixes."""
    members = _members(archive, stack)
    paths = {name: plain_path(name) for name in members}

    def opened(name: str) -> File:
        stream = stack.enter_context(members[name]())
        return decompressed(f"{archive.name}/{name}", name, stream, lenient=archive.lenient)

    plain = {name: path for name, path in paths.items() if path.suffix not in formats}
    if sides := _sides(plain, wanted, archive.name):
        source, target = map(opened, sides)
        if archive.path.suffix == ".tar":  # going back in a compressed one starts it again
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(source.stream, copy)
            copy.seek(0)
            source.stream = copy
        return [source, target]
    files = (opened(name) for name, path in paths.items() if path.suffix in (*formats, ".txt"))
    corpora = (file for file in files if file.path.suffix != ".txt" or tables.has_columns(file))
    found = list(itertools.islice(corpora, _LISTED))
    if len(found) != 1:
        names = sorted(path.name for path in [file.path for file in found] or paths.values())
        listed = ", ".join(names[:_LISTED]) or "no files"
        raise UserError(f"{archive.name} holds {listed}: unpack it and name the corpus")
    return found


def _sides(paths: dict[str, PurePosixPath], wanted: Languages | None, where: str) -> list[str]:
    """The source's and the target's names, if some files differ only in their language."""
    names = sorted(paths)
    labels = aligned.languages_of([paths[name] for name in names], wanted) if names else []
    sides = {label: name for label, name in zip(labels, names, strict=True) if label}
    stems = {"".join(str(paths[name]).rsplit(label, 1)) for label, name in sides.items()}
    if len(sides) < max(2, sum(map(bool, labels))) or (len(stems) > 1 and not wanted):
        return []
    # A name such as `Books.fr-en.en` gives the direction.
    text = f"{where} {next(iter(stems))}".lower()
    offered = list(sides)
    if re.search(r"(?<![a-z]){1}[-_2]?{0}(?![a-z])".format(*map(re.escape, offered)), text):
        offered.reverse()
    return [sides[label] for label in choose(offered, wanted, where)]


def _members(archive: File, stack: contextlib.ExitStack) -> dict[str, Callable[[], Any]]:
    """What opens each file, in the archive's order, less notes and what archivers add."""
    found: dict[str, Callable[[], Any]]
    if archive.path.suffix == ".zip":
        zipped = stack.enter_context(zipfile.ZipFile(archive.stream))
        names = zipped.namelist()
        found = {x: functools.partial(_unzipped, zipped, x) for x in names if not x.endswith("/")}
    else:
        tar = stack.enter_context(tarfile.open(fileobj=archive.stream))
        entries = list(itertools.islice(tar, MAX_MEMBERS + 1))
        names = [entry.name for entry in entries]
        found = {x.name: functools.partial(tar.extractfile, x) for x in entries if x.isfile()}
    if len(names) > MAX_MEMBERS:
        raise UserError(
            f"{archive.name} holds over {MAX_MEMBERS:,} files: unpack it and name the corpus"
        )
    return {name: opener for name, opener in found.items() if not _is_stray(plain_path(name))}


def _unzipped(archive: zipfile.ZipFile, name: str) -> Any:
    try:
        return archive.open(name)
    except RuntimeError as error:  # a password, or a compression that Python lacks
        raise zipfile.BadZipFile(f"{error}; unpack it first") from error


def _is_stray(path: PurePosixPath) -> bool:
    hidden = any(part.startswith((".", "__")) for part in path.parts)
    return hidden or bool(_NOTES.fullmatch(path.name))
