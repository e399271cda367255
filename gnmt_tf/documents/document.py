"""From a document's bytes to those of its translation."""

import pkgutil
from typing import Any

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.documents.encoding import Encoding
from gnmt_tf.documents.formats import (
    MAX_ARCHIVE_BYTES,
    MAX_TEXT_BYTES,
    Format,
    named,
    require_within,
)
from gnmt_tf.documents.segments import Batch, Progress, Translate
from gnmt_tf.documents.splicing import Splicer
from gnmt_tf.errors import UserError

_READERS = {
    Format.TEXT: ("lines:read", None),
    Format.HTML: ("html:read", "html:declared_encoding"),
    Format.MARKDOWN: ("markdown:read", None),
    Format.PO: ("po:read", "po:declared_encoding"),
    Format.XLIFF: ("xliff:read", "xml:declared_encoding"),
    Format.SRT: ("subtitles:read_srt", None),
    Format.VTT: ("subtitles:read_vtt", None),
    Format.JSON: ("json:read", None),
}
"""For each text format, what finds its segments, and what finds its encoding."""


def _imported(name: str) -> Any:
    """A format is imported when it is first used, so that the command starts quickly."""
    return pkgutil.resolve_name(f"{__package__}.{name}")


def translate_document(
    data: bytes,
    format: str,
    translate: Translate,
    languages: Languages | None,
    progress: Progress | None = None,
) -> bytes:
    """The document with its text translated, and all else as it was.

    `translate` turns a list of texts into the list of their translations; where one is empty, the
    source stays. `languages` are its source and target, if known. A document that does not parse,
    or is past a limit, raises `UserError` before anything is translated.
    """
    format = named(format)
    limit = MAX_ARCHIVE_BYTES if format is Format.DOCX else MAX_TEXT_BYTES
    require_within(len(data), limit, "bytes")
    try:
        if format is Format.DOCX:
            document = _imported("docx:Package")(data, languages)
        else:
            document = _TextFile(data, format, languages)
        batch = Batch()
        batch.add(document.segments)
        batch.translate(translate, progress)
        return document.written()
    except RecursionError:
        raise UserError("the document's parts lie too deep inside each other") from None


class _TextFile:
    def __init__(self, data: bytes, format: Format, languages: Languages | None) -> None:
        read, declared_encoding = _READERS[format]
        declared = _imported(declared_encoding)(data) if declared_encoding else None
        self._format, self._encoding = format, Encoding.of(data, declared)
        self._document: Splicer = _imported(read)(self._encoding.decode(data), languages)
        self.segments = self._document.segments

    def written(self) -> bytes:
        text = self._document.written()
        if self._format is not Format.PO:
            return self._encoding.encode(text)
        try:
            return self._encoding.encode(text, "strict")
        except UnicodeEncodeError:  # PO has no escape for a character that its charset lacks
            return _imported("po:as_utf8")(text).encode()


def read_markup(text: str, format: str, languages: Languages | None) -> Splicer:
    """A text in HTML or Markdown, whose segments are ready for a `Batch`."""
    require_within(len(text), MAX_TEXT_BYTES, "characters")
    return _imported(_READERS[Format(format)][0])(text, languages)
