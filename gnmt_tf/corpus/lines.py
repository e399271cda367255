"""The one way that bytes become lines: split on LF alone, less a BOM and the CR of a CRLF."""

import codecs
import io
from collections.abc import Iterator

from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_ROW_BYTES

_READ_BYTES = 1 << 15
_LINES_FOR_A_BAD_ONE = 100
# Enough of an endless line to show that it is too long, with a BOM and a CR taken off.
_KEPT_BYTES = MAX_ROW_BYTES + 8


def line_batches(stream: io.BufferedIOBase, name: str) -> Iterator[list[bytes]]:
    """Yield the lines that have arrived, without waiting for more, in constant memory.

    A line past `MAX_ROW_BYTES` may come back shorter than it was, but is still past it.
    """
    rest, mark = b"", codecs.BOM_UTF8
    while block := stream.read1(_READ_BYTES):
        if mark:
            _require_utf8(rest + block, name)
        *lines, rest = (rest + block).split(b"\n")
        rest = rest[:_KEPT_BYTES]
        if lines:
            lines[0], mark = lines[0].removeprefix(mark), b""
            yield [line.removesuffix(b"\r") for line in lines]
    if rest := rest.removeprefix(mark):
        yield [rest.removesuffix(b"\r")]


def _require_utf8(start: bytes, name: str) -> None:
    """UTF-16 without a BOM can be valid UTF-8, but has a zero byte beside its first line's end."""
    marked = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if marked or b"\0" in start[: start.find(b"\n") + 2 if b"\n" in start else None]:
        kind = "UTF-16" if marked else "UTF-16 or binary"
        raise UserError(f"{name} is {kind}, not UTF-8 text; save it as UTF-8")


def text_lines(stream: io.BufferedIOBase, name: str, *, lenient: bool = False) -> Iterator[str]:
    """A file's lines, as text. A line past the limit is cut to just past it.

    If `lenient`, one line in a hundred may be other than UTF-8: its bad bytes become surrogates.
    """
    number = first = bad = 0
    for batch in line_batches(stream, name):
        if whole := _all_sound(batch):
            number += len(whole)
            yield from whole
            continue
        for line in batch:
            number += 1
            try:
                text = line.decode(errors="ignore" if len(line) > MAX_ROW_BYTES else "strict")
                sound = "\0" not in text
            except UnicodeDecodeError:
                text, sound = line.decode(errors="surrogateescape"), False
            if not sound:
                text, first, bad = text.replace("\0", "\udc80"), first or number, bad + 1
                if not lenient or bad * _LINES_FOR_A_BAD_ONE > max(number, 10_000):
                    raise _not_utf8(name, first)
            yield text
    if bad * _LINES_FOR_A_BAD_ONE > number * lenient:
        raise _not_utf8(name, first)


def _all_sound(lines: list[bytes]) -> list[str] | None:
    """The lines as text, in one call, unless one of them is not."""
    try:
        return None if b"\0" in (block := b"\n".join(lines)) else block.decode().split("\n")
    except UnicodeDecodeError:
        return None


def _not_utf8(name: str, line: int) -> UserError:
    return UserError(f"{name}, line {line}: not UTF-8 text; save the file as UTF-8")
