"""The one way that bytes become lines: split on LF alone, less a BOM and the CR of a CRLF."""

import codecs
import io
import itertools
from collections.abc import Iterator

from gnmt_tf.errors import UserError
from gnmt_tf.limits import MAX_ROW_BYTES

_READ_BYTES = 1 << 15
# Enough of an endless line to show that it is too long, with a BOM and a CR taken off.
_KEPT_BYTES = MAX_ROW_BYTES + 8


def line_batches(stream: io.BufferedIOBase) -> Iterator[list[bytes]]:
    """Yield the lines that have arrived, without waiting for more, in constant memory.

    A line past `MAX_ROW_BYTES` may come back shorter than it was, but is still past it.
    """
    rest, mark = b"", codecs.BOM_UTF8
    while block := stream.read1(_READ_BYTES):
        *lines, rest = (rest + block).split(b"\n")
        rest = rest[:_KEPT_BYTES]
        if lines:
            lines[0], mark = lines[0].removeprefix(mark), b""
            yield [line.removesuffix(b"\r") for line in lines]
    if rest := rest.removeprefix(mark):
        yield [rest.removesuffix(b"\r")]


def text_lines(stream: io.BufferedIOBase, name: str) -> Iterator[str]:
    """A corpus file's lines, as text. A line past the limit is cut to just past it."""
    for number, line in enumerate(itertools.chain.from_iterable(line_batches(stream)), start=1):
        try:
            text = line.decode(errors="ignore" if len(line) > MAX_ROW_BYTES else "strict")
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            raise UserError(f"{name}, line {number}: not UTF-8 text; save the file as UTF-8")
        yield text
