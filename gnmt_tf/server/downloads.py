"""Translated files, kept in memory until their owners have had time to fetch them."""

import asyncio
import secrets

from grpc import StatusCode

from gnmt_tf.server.bodies import File
from gnmt_tf.server.refusals import RefusalError

_KEPT_SECONDS = 30 * 60
_MOST_BYTES = 128 * 1024 * 1024
_LEAST_BYTES = 4096
"""What even an empty file is counted as."""


class Downloads:
    """A file's token cannot be guessed, and is all that protects it. The oldest make room."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[File, asyncio.TimerHandle]] = {}
        self._size = 0

    def add(self, file: File) -> str:
        """Keep a file, and return its token."""
        self._size += _size(file)
        while self._files and self._size > _MOST_BYTES:
            self._remove(next(iter(self._files)))
        token, loop = secrets.token_hex(16), asyncio.get_running_loop()
        self._files[token] = file, loop.call_later(_KEPT_SECONDS, self._remove, token)
        return token

    def get(self, token: str) -> File:
        """The file, if it is still here."""
        if token not in self._files:
            raise RefusalError("no such file: it may have expired", StatusCode.NOT_FOUND)
        return self._files[token][0]

    def _remove(self, token: str) -> None:
        file, expiry = self._files.pop(token)
        expiry.cancel()
        self._size -= _size(file)


def _size(file: File) -> int:
    return max(len(file.name) + len(file.content), _LEAST_BYTES)
