"""The one reader of parallel text, for every command."""

import contextlib
import dataclasses
import itertools
import logging
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator

from lxml import etree

from gnmt_tf.corpus import aligned, archives, direction, files, records, tables
from gnmt_tf.corpus.files import Fetched, File
from gnmt_tf.corpus.languages import Languages, recognise
from gnmt_tf.corpus.po import read_po
from gnmt_tf.corpus.source import Request, Row, Source
from gnmt_tf.corpus.tbx import read_tbx
from gnmt_tf.corpus.tmx import read_tmx
from gnmt_tf.corpus.xliff import read_xliff
from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Location, Locations, listed

log = logging.getLogger(__name__)

_WITH_COLUMNS: dict[str, Callable[[File, Request], Source]] = {
    **dict.fromkeys(tables.SUFFIXES, tables.read_table),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], records.read_json),
    ".parquet": records.read_parquet,
}
_WITH_SIDES: dict[str, Callable[[File, Request], Source]] = {
    **dict.fromkeys([".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".txlf"], read_xliff),
    **dict.fromkeys([".po", ".pot"], read_po),
    ".tmx": read_tmx,
    ".tbx": read_tbx,
}
_FORMATS = _WITH_COLUMNS | _WITH_SIDES
_UNREAD = {
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "save the sheet as CSV in UTF-8"),
    **dict.fromkeys([".7z", ".rar", ".zst"], "unpack it first"),
    **dict.fromkeys([".xml", ".sgm"], "if it is TMX, XLIFF or TBX, give it that suffix"),
}
_DAMAGE = (
    *(EOFError, OSError, zlib.error, lzma.LZMAError),
    *(zipfile.BadZipFile, tarfile.TarError, etree.XMLSyntaxError),
)


@dataclasses.dataclass(frozen=True)
class CorpusFile(os.PathLike[str]):
    """A path or URL, with what its content leaves in doubt. It goes wherever a corpus does."""

    location: Location
    columns: tuple[int | str, int | str] | None = None
    """The source's and the target's, by number from 1 or by heading. `(2, 1)` also turns round
    a corpus that has no columns."""
    header: bool | None = None
    """Whether a table has one."""
    trust_languages: bool = False
    """Whether to leave out the check of its text against its languages."""

    def __fspath__(self) -> str:
        return os.fspath(self.location)

    @classmethod
    def of(cls, location: Location) -> "CorpusFile":
        """Any location as one."""
        return location if isinstance(location, cls) else cls(location)


class Corpus:
    """One or more corpora, read in a single pass, so that a pipe will do.

    Each location is a file or URL that holds pairs, or one of two line-aligned files in a row.
    """

    def __init__(
        self,
        locations: Locations,
        languages: Languages | None = None,
        *,
        lenient: bool = False,
        like: "Corpus | None" = None,
        fetched: Fetched | None = None,
    ) -> None:
        """If `lenient`, a rare row that is not UTF-8 comes with surrogates, and is no error.

        It takes the direction of `like`, which has been read. `fetched` is its one file, if open.
        """
        self._locations = [CorpusFile.of(location) for location in listed(locations)]
        self._lenient, self._fetched = lenient, fetched
        self._first: direction.Sample | None = like._first if like else None
        self.languages = languages
        """As given or, once reading has begun, as the first file that names them says."""
        self.sources: list[Source] = []
        """The corpora that have been opened."""

    def __iter__(self) -> Iterator[tuple[Source, Row]]:
        with contextlib.ExitStack() as stack:
            waiting = [
                (one, (self._fetched or files.fetch(one, stack)).open(lenient=self._lenient))
                for one in self._locations
            ]
            while waiting:
                given, file = waiting.pop(0)
                with naming_damage(file.name):
                    sides = [file]
                    if file.path.suffix in archives.SUFFIXES:
                        sides = archives.corpus_in(file, _FORMATS, self.languages, stack)
                    elif waiting and is_one_side(file) and _is_second_side(waiting[0][1]):
                        sides.append(waiting.pop(0)[1])
                    source = self._open(sides, given)
                with naming_damage(source.name):
                    self.sources.append(source := self._directed(source, given))
                    yield from zip(itertools.repeat(source), source.rows)

    def _open(self, sides: list[File], given: CorpusFile) -> Source:
        request, file = Request(self.languages, given.columns, given.header), sides[0]
        if advice := _UNREAD.get(suffix := file.path.suffix):
            raise UserError(f"{file.name}: {suffix} files are not read; {advice}")
        if len(sides) == 2:
            source = aligned.read_aligned(file, sides[1], self.languages)
        elif suffix in _WITH_SIDES:
            source = _WITH_SIDES[suffix](file, request)
        else:
            return _WITH_COLUMNS.get(suffix, tables.read_table)(file, request)
        settled = source.languages and self.languages
        return source.turned() if given.columns == (2, 1) and not settled else source

    def _directed(self, source: Source, given: CorpusFile) -> Source:
        """In the direction of the languages or, while there are none, of the first corpus."""
        if not given.trust_languages:
            source, sample = direction.sampled(source)
            if languages := source.languages or self.languages:
                fixed = bool(source.languages or given.columns)
                source = direction.checked(source, sample, languages, fixed=fixed)
            if not (self.languages or given.columns) and self._first:
                if direction.runs_against(sample, self._first):
                    log.warning("%s is turned round, to match the first corpus", source.name)
                    source = source.turned()
            else:
                self._first = self._first or sample
        if source.languages and not self.languages:
            first, second = (_code(label) for label in source.languages)
            self.languages = first, second
        return source


def is_plain(file: File) -> bool:
    """Whether its name says nothing of a format."""
    return file.path.suffix not in (*_FORMATS, *archives.SUFFIXES)


def is_one_side(file: File) -> bool:
    """Whether it is plain text without columns."""
    return is_plain(file) and not tables.has_columns(file)


def _is_second_side(file: File) -> bool:
    with naming_damage(file.name):
        return is_one_side(file)


def _code(label: str) -> str:
    return label if "-" in label or "_" in label else recognise(label) or label


@contextlib.contextmanager
def naming_damage(name: str) -> Iterator[None]:
    """Turn a failure to read or unpack the named file into a message."""
    try:
        yield
    except _DAMAGE as error:
        raise UserError(f"{name} cannot be read: {' '.join(str(error).split())}") from error
