"""Reads HTTP bodies, so that a stalled one holds nothing that another request needs."""

import asyncio
import json
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, MultipartReader, StreamReader, http, web
from grpc import StatusCode

from gnmt_tf.formats.limits import MAX_REQUEST_BYTES, MAX_REQUEST_ROWS
from gnmt_tf.server.refusals import RefusalError, check_size

_UPLOAD_BYTES = 16 * MAX_REQUEST_BYTES
_MOST_FIELDS = MAX_REQUEST_ROWS + 16


class File(NamedTuple):
    """From a form."""

    name: str
    content: bytes


class Uploads:
    """The bodies that are on their way. When they hold too much, the oldest is refused."""

    def __init__(self) -> None:
        self._received: dict[StreamReader, bytearray] = {}
        self._size = 0

    async def read(self, request: web.Request) -> bytes:
        """The whole body, decompressed."""
        check_size(request.content_length or 0)
        stream = request.content
        self._received[stream] = received = bytearray()
        try:
            # A body that is chunked or compressed shows its size only as it is read.
            async for part in stream.iter_any():
                if stream not in self._received:
                    break
                received += part
                self._size += len(part)
                check_size(len(received))
                while self._size > _UPLOAD_BYTES:
                    self._evict(next(iter(self._received)))
            if error := stream.exception():
                raise error
            return bytes(received)
        except web.RequestPayloadError:
            raise RefusalError("the body cannot be decoded") from None
        finally:
            self._size -= len(self._received.pop(stream, b""))

    def _evict(self, stream: StreamReader) -> None:
        self._size -= len(self._received.pop(stream))
        reason = "the body came too slowly for a busy server: try again"
        stream.set_exception(RefusalError(reason, StatusCode.UNAVAILABLE))


def json_object(body: bytes) -> dict[str, Any]:
    """Bytes that are not UTF-8 spoil only their own string."""
    try:
        parsed = json.loads(body.decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise RefusalError(f"the body is not JSON: {error}") from None
    if not isinstance(parsed, dict):
        raise RefusalError("the body must be a JSON object")
    return parsed


async def fields(request: web.Request, body: bytes) -> dict[str, Any]:
    """Those of the query, and of a JSON object or a form. A repeated one becomes a list."""
    if request.content_type == "application/json":
        return {**request.query, **json_object(body)}
    try:
        if request.content_type == "multipart/form-data":
            pairs = await _parts(request, body)
        else:
            text = body.decode(errors="surrogateescape")
            pairs = parse_qsl(text, True, errors="surrogateescape", max_num_fields=_MOST_FIELDS)
    except (ValueError, RuntimeError, http.HttpProcessingError):
        raise RefusalError(f"the body is not a form of at most {_MOST_FIELDS:,} fields") from None
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {**request.query, **{k: v if len(v) > 1 else v[0] for k, v in values.items()}}


async def _parts(request: web.Request, body: bytes) -> list[tuple[str, Any]]:
    stream = StreamReader(request.protocol, MAX_REQUEST_BYTES, loop=asyncio.get_running_loop())
    stream.feed_data(body)
    stream.feed_eof()
    pairs: list[tuple[str, Any]] = []
    async for part in MultipartReader(request.headers, stream):
        if not isinstance(part, BodyPartReader) or len(pairs) == _MOST_FIELDS:
            raise ValueError
        content = bytes(await part.read())
        if part.filename is None:
            pairs.append((part.name or "", content.decode(errors="surrogateescape")))
        else:
            pairs.append((part.name or "", File(part.filename, content)))
        await asyncio.sleep(0)  # nothing here waits, so other requests would
    return pairs
