"""Files and folders that appear whole or not at all, even when the disk fills up."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

STAGING_PREFIX = ".staging-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _NoRoomError(OSError):
    pass


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Meanwhile, a lack of room is an `OSError` that names `path`, whichever library meets it."""
    try:
        yield
    except _NoRoomError:
        raise
    except Exception as error:
        for code in _NO_ROOM:
            if os.strerror(code) in str(error):
                raise _NoRoomError(code, os.strerror(code), str(path)) from error
        raise


@contextmanager
def publish(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder at, then rename it to `path`.

    If the block raises, or the process dies, whatever was at `path` is untouched.
    """
    with (
        writing(path),
        made(path.parent),
        tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=path.parent) as scratch,
    ):
        staged = Path(scratch) / path.name
        yield staged
        for written in filter(Path.is_file, [staged, *staged.rglob("*")]):
            flush(written)
        staged.replace(path)


def flush(path: Path) -> None:
    """Wait until a file is on the disk."""
    # Windows flushes only what is open for writing.
    with path.open("rb+" if os.name == "nt" else "rb") as file:
        os.fsync(file.fileno())


@contextmanager
def made(folder: Path) -> Iterator[None]:
    """The folders that this has to make are removed again if the block raises."""
    missing = [one for one in (folder, *folder.parents) if not one.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            for one in missing:
                one.rmdir()
        raise
