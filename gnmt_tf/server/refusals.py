"""Why a request gets no result, and the checks on its form that the protocols share."""

from collections.abc import Collection, Sequence
from typing import Any

from grpc import StatusCode

from gnmt_tf.formats.limits import MAX_REQUEST_BYTES, MAX_REQUEST_ROWS
from gnmt_tf.formats.messages import dimensions

_LONGEST_MESSAGE = 500


class RefusalError(Exception):
    """A request that gets no result. The codes are those that TF Serving gives."""

    def __init__(self, reason: str, code: StatusCode = StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(reason[:_LONGEST_MESSAGE])
        self.code = code


def check_names(given: Collection[str], signature: Any) -> None:
    """Refuse unless these are the signature's inputs."""
    if set(given) != set(signature.inputs):
        raise RefusalError(f"the inputs must be {sorted(signature.inputs)}, not {sorted(given)}")


def check_shape(name: str, shape: Sequence[int], info: Any) -> None:
    """Refuse a shape that does not fit a `TensorInfo`, or that has too many rows."""
    if not shape or shape[0] < 0 or list(shape[1:]) != dimensions(info)[1:]:
        raise RefusalError(f"{name} must have shape {dimensions(info)}, not {list(shape)}")
    check_rows(shape[0])


def check_rows(rows: int) -> None:
    """Refuse a request with more rows than the limit."""
    if rows > MAX_REQUEST_ROWS:
        raise RefusalError(f"a request may have {MAX_REQUEST_ROWS:,} rows, not {rows:,}")


def check_size(size: int) -> None:
    """Refuse a request of more bytes than the limit."""
    if size > MAX_REQUEST_BYTES:
        reason = f"a request may hold {MAX_REQUEST_BYTES:,} bytes"
        raise RefusalError(reason, StatusCode.RESOURCE_EXHAUSTED)
