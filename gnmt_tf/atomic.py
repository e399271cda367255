"""Files and folders that appear whole or not at all, even when the disk fills up."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STAGING_PREFIX = ".staging-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Meanwhile, a lack of room is an `OSError` that names `path`, whichever library meets it."""
    try:
        yield
    except Exception as error:
        for code in _NO_ROOM:
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), str(path)) from error
        raise


@contextmanager
def publish(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder at, then rename it to `path`.

    If the block raises, or the process dies, whatever was at `path` is untouched.
    """
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=path.parent) as scratch:
            staged = Path(scratch) / path.name
            yield staged
            for written in filter(Path.is_file, [staged, *staged.rglob("*")]):
                with written.open("rb") as file:
                    os.fsync(file.fileno())
            staged.replace(path)
