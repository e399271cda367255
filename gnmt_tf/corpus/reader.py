"""The one reader of parallel text, for every command."""

import contextlib
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator

from lxml import etree

from gnmt_tf.corpus import aligned, files, localisation, tables
from gnmt_tf.corpus.files import Fetched, File
from gnmt_tf.corpus.json_lines import read_json_lines
from gnmt_tf.corpus.languages import Languages, choose, recognise
from gnmt_tf.corpus.source import Row, Source
from gnmt_tf.corpus.tbx import read_tbx
from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Locations, listed

_FORMATS: dict[str, Callable[[File, Languages | None], Source]] = {
    **dict.fromkeys([".tsv", ".csv", ".tab"], tables.read_table),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
    **dict.fromkeys([".xlf", ".xliff"], localisation.read_xliff),
    ".tmx": localisation.read_tmx,
    ".tbx": read_tbx,
    ".po": localisation.read_po,
}
_NOTES = re.compile(r"_?(about|readme|licen[cs]e|copying|notice|info|manifest|metadata)\b.*")
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, etree.XMLSyntaxError)


class Corpus:
    """One or more corpora, read in a single pass, so that a pipe will do.

    Each location is a file or URL that holds pairs, or one of two line-aligned files in a row.
    """

    def __init__(
        self,
        locations: Locations | Fetched,
        languages: Languages | None = None,
        *,
        lenient: bool = False,
    ) -> None:
        """If `lenient`, a rare row that is not UTF-8 comes with surrogates, and is no error."""
        self._lenient = lenient
        self._locations = [locations] if isinstance(locations, Fetched) else listed(locations)
        self.languages = languages
        """As given or, once reading has begun, as the first file that names them says."""

    def __iter__(self) -> Iterator[tuple[Source, Row]]:
        with contextlib.ExitStack() as stack:
            waiting = [files.open_file(location, stack) for location in self._locations]
            while waiting:
                with naming_damage(waiting[0].name):
                    source = self._open_next(waiting, stack)
                if source.languages and not self.languages:
                    first, second = (_code(label) for label in source.languages)
                    self.languages = first, second
                with naming_damage(source.name):
                    yield from ((source, row) for row in source.rows)

    def _open_next(self, waiting: list[File], stack: contextlib.ExitStack) -> Source:
        for one in waiting:
            one.lenient = self._lenient
        file = waiting.pop(0)
        if file.path.suffix == ".zip":
            return self._open_next(self._corpus_in(file, stack), stack)
        if waiting and is_one_side(file) and is_one_side(waiting[0]):
            return aligned.read_aligned(file, waiting.pop(0), self.languages)
        return _FORMATS.get(file.path.suffix, tables.read_table)(file, self.languages)

    def _corpus_in(self, archive: File, stack: contextlib.ExitStack) -> list[File]:
        """The one file, or the two aligned ones, that an archive holds among its notes."""
        inside = [f for f in files.members(archive, stack) if not _NOTES.fullmatch(f.path.name)]
        sides = [f for f in inside if f.path.suffix not in _FORMATS and aligned.language_of(f)]
        by_language = {aligned.language_of(file) or "": file for file in sides}
        if len(by_language) == len(sides) > 1:
            offered = sorted(
                by_language, key=lambda label: by_language[label].path.name.find(label)
            )
            return [by_language[label] for label in choose(offered, self.languages, archive.name)]
        found = [
            file
            for file in inside
            if file.path.suffix in _FORMATS
            or (file.path.suffix == ".txt" and tables.has_tabs(file))
        ]
        if len(found) != 1:
            names = ", ".join(file.path.name for file in (found or inside)[:6]) or "no files"
            raise UserError(f"{archive.name} holds {names}: unpack it and name the corpus")
        return found


def is_plain(file: File) -> bool:
    """Whether its name says nothing of a format."""
    return file.path.suffix not in (*_FORMATS, ".zip")


def is_one_side(file: File) -> bool:
    """Whether it is plain text without columns."""
    return is_plain(file) and not tables.has_tabs(file)


def _code(label: str) -> str:
    return label if "-" in label or "_" in label else recognise(label) or label


@contextlib.contextmanager
def naming_damage(name: str) -> Iterator[None]:
    """Turn a failure to read or unpack the named file into a message."""
    try:
        yield
    except _DAMAGE as error:
        raise UserError(f"{name} cannot be read: {error}") from error
