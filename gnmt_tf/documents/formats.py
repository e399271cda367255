"""The formats of documents, their file names and their limits."""

import contextlib
import enum
from collections.abc import Iterator
from pathlib import PurePath

from gnmt_tf.errors import ServerError, UserError

MAX_TEXT_BYTES = 32_000_000
"""Of a text format's file, or of all the XML that holds a DOCX's text."""
MAX_ARCHIVE_BYTES = 256_000_000
"""Of a DOCX with its pictures, packed or unpacked."""
MAX_ELEMENTS = 2_000_000
"""In one file of XML, HTML or Markdown."""
MAX_DEPTH = 512


class Format(enum.StrEnum):
    """How a file holds its text."""

    TEXT = "text"
    HTML = "html"
    MARKDOWN = "markdown"
    PO = "po"
    XLIFF = "xliff"
    SRT = "srt"
    VTT = "vtt"
    JSON = "json"
    DOCX = "docx"


_EXTENSIONS = {
    Format.TEXT: "txt",
    Format.HTML: "html htm xhtml",
    Format.MARKDOWN: "md markdown",
    Format.PO: "po pot",
    Format.XLIFF: "xlf xliff sdlxliff mqxliff",
    Format.SRT: "srt",
    Format.VTT: "vtt",
    Format.JSON: "json arb",
    Format.DOCX: "docx",
}
BY_EXTENSION = {f".{one}": name for name, all in _EXTENSIONS.items() for one in all.split()}
_OTHER_KINDS = (
    "ass doc epub ini odt pdf pptx properties resx rtf strings tmx toml xlsx xml yaml yml"
)
"""Translated line by line, these would be ruined."""


def format_of(file_name: str) -> Format:
    """By the extension. An unknown one means text; one of another kind of document is refused."""
    extension = PurePath(file_name).suffix.lower()
    if extension[1:] in _OTHER_KINDS.split():
        raise UserError(f"cannot translate a {extension} file: the formats are {', '.join(Format)}")
    return BY_EXTENSION.get(extension, Format.TEXT)


def named(format: str) -> Format:
    """The format of this name."""
    if format not in Format:
        raise UserError(f"unknown format {format!r}: choose from {', '.join(Format)}")
    return Format(format)


@contextlib.contextmanager
def naming(file: object) -> Iterator[None]:
    """Meanwhile, a refusal starts with the file's name."""
    try:
        yield
    except ServerError:
        raise
    except UserError as error:
        raise UserError(f"{file}: {error}") from None


def require_within(count: int, limit: int, what: str) -> None:
    """Refuse a document that is past a limit."""
    if count > limit:
        raise UserError(f"the document is past the limit of {limit:,} {what}")
