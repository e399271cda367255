"""Files and folders on disk."""

import contextlib
import functools
import logging
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.documents.document import translate_document
from gnmt_tf.documents.formats import (
    BY_EXTENSION,
    MAX_ARCHIVE_BYTES,
    Format,
    format_of,
    named,
    naming,
)
from gnmt_tf.documents.segments import Progress, Translate
from gnmt_tf.errors import ServerError, UserError
from gnmt_tf.formats import atomic

log = logging.getLogger(__name__)


def translate_path(
    source: Path,
    target: Path,
    format: str | None,
    translate: Translate,
    languages: Languages | None,
    progress: Progress | None = None,
) -> None:
    """Translate a file to a file, or a folder to a folder."""

    def translate_file(source: Path, target: Path, progress: Progress | None) -> None:
        with naming(source), source.open("rb") as file:
            chosen = format or format_of(source.name)
            data = translate_document(read_whole(file), chosen, translate, languages, progress)
        with replacing(target) as output:
            output.write(data)

    if source.is_dir():
        formats = {named(format)} if format else set(Format)
        _translate_folder(source, target, formats, translate_file, progress)
    elif target.is_dir():
        raise UserError(f"{target} is a folder: name the file to write")
    else:
        translate_file(source, target, progress)


def read_whole(stream: IO[bytes]) -> bytes:
    """All of a document, or enough to show that it is too large."""
    return stream.read(MAX_ARCHIVE_BYTES + 1)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A regular file is replaced only at the end, so it may also be the input."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
    else:
        with atomic.publish(path.resolve()) as staged, staged.open("wb") as file:
            if path.exists():
                staged.chmod(path.stat().st_mode)
            yield file


def _translate_folder(
    source: Path,
    target: Path,
    formats: set[Format],
    translate_file: Callable[[Path, Path, Progress | None], None],
    progress: Progress | None,
) -> None:
    """Other files are copied, so that pages keep their pictures. One refusal stops no other."""
    if source.resolve().is_relative_to(target.resolve()) or target.is_file():
        raise UserError(f"the translation of {source} needs a folder of its own, not {target}")
    paths = sorted(_contents(source, target.resolve()))
    sizes = {
        path: path.stat().st_size + 1
        for path in paths
        if BY_EXTENSION.get(path.suffix.lower()) in formats and not path.is_symlink()
    }
    if not sizes:
        raise UserError(f"{source} holds no document to translate")
    done, total, refused = 0, sum(sizes.values()), 0

    def report(before: int, size: int, share: float) -> None:
        if progress:
            progress((before + share * size) / total)

    for path in paths:
        output = target / path.relative_to(source)
        if path not in sizes:
            with atomic.publish(output) as staged:
                shutil.copy(path, staged, follow_symlinks=False)
            continue
        if output.is_symlink():  # it may lead back to the source
            output.unlink()
        try:
            translate_file(path, output, functools.partial(report, done, sizes[path]))
        except ServerError:
            raise
        except UserError as error:
            log.error("%s", error)
            refused += 1
        report(done := done + sizes[path], 0, 0)
    if refused:
        raise UserError(f"{refused} of {len(sizes)} documents were refused; the rest are written")


def _contents(folder: Path, output: Path) -> Iterator[Path]:
    """Files and links, less Word's lock files and what is hidden, such as `.git`."""
    for path in folder.iterdir():
        if path.name.startswith((".", "~$")):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and path.resolve() != output:
            yield from _contents(path, output)
