"""A document's bytes as text, and the way to write that text as it was saved."""

import codecs
from typing import NamedTuple, Self

from gnmt_tf.errors import UserError

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def require_text(start: bytes) -> None:
    """Refuse a binary file, by its first few kilobytes."""
    if not start.startswith(tuple(_MARKS)) and (b"\0" in start or start.startswith(b"%PDF-")):
        raise UserError("this is binary, or UTF-16 without a BOM, and not text")


class Encoding(NamedTuple):
    """A codec, and the byte order mark that the file starts with, if any."""

    codec: str
    mark: bytes = b""

    @classmethod
    def of(cls, data: bytes, declared: str | None) -> Self:
        """A BOM goes before what the document declares, and the default is UTF-8."""
        require_text(data[:8192])
        for mark, codec in _MARKS.items():
            if data.startswith(mark):
                return cls(codec, mark)
        # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        return cls(declared if declared and "utf" not in declared.lower() else "utf-8")

    def decode(self, data: bytes) -> str:
        """The text, without the mark."""
        body = data.removeprefix(self.mark)
        try:
            return body.decode(self.codec)
        except UnicodeDecodeError as error:
            line = body.count(b"\n", 0, error.start) + 1
            raise UserError(f"line {line}: not {self.codec.upper()}; save it as UTF-8") from None
        except (LookupError, ValueError):
            raise UserError(f"unknown encoding {self.codec!r}") from None

    def encode(self, text: str, errors: str = "xmlcharrefreplace") -> bytes:
        """By default, a character that the codec lacks is written as in XML and HTML."""
        return self.mark + text.encode(self.codec, errors)
