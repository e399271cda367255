"""The exceptions for what a user can put right."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, EOFError, BadZipFile, zlib.error)


class UserError(ValueError):
    """A bad file, setting or model. The message is one line and names the cause."""


class ServerError(UserError):
    """A call to a remote model failed."""


class ModelNotFoundError(ServerError):
    """The server has no such model or version."""


class ServerUnavailableError(ServerError):
    """After retries, the server is still unreachable, untrusted, stopping or overloaded."""


class DeadlineError(ServerError):
    """No answer came in time."""


class RequestRefusedError(ServerError):
    """The request is too large, or the model lacks its signature."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Meanwhile, whatever shows that a stored file is malformed becomes a message."""
    try:
        yield
    except UserError:
        raise
    except _MALFORMED as error:
        raise UserError(f"{path} is damaged") from error
