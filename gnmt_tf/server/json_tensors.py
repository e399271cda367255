"""Between the bodies of TF Serving's REST requests and answers, and columns."""

import base64
import json
from typing import Any

from gnmt_tf.formats.messages import dimensions, type_name
from gnmt_tf.formats.signatures import Columns
from gnmt_tf.formats.tensors import PYTHON_TYPES
from gnmt_tf.server.bodies import json_object
from gnmt_tf.server.refusals import RefusalError, check_names, check_rows, check_shape

_INT32 = range(-(2**31), 2**31)
_FLOAT32_MAX = 3.4e38


def parse(body: bytes) -> dict[str, Any]:
    """A request."""
    request = json_object(body)
    if ("instances" in request) == ("inputs" in request):
        raise RefusalError("the body must be an object with either instances or inputs")
    if not isinstance(request.get("signature_name", ""), str):
        raise RefusalError("signature_name must be a string")
    return request


def inputs_of(request: dict[str, Any], signature: Any) -> Columns:
    """The columns of a request, by row or by column. A single input needs no name."""

    def named(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict) or value.keys() == {"b64"}:
            value = {min(signature.inputs): value}
        check_names(value, signature)
        return value

    if "inputs" in request:
        given = named(request["inputs"])
    elif isinstance(instances := request["instances"], list) and instances:
        check_rows(len(instances))
        rows = list(map(named, instances))
        given = {name: [row[name] for row in rows] for name in signature.inputs}
    else:
        raise RefusalError("instances must be a list of one row or more")
    return {name: _column(name, given[name], info) for name, info in signature.inputs.items()}


def answer(request: dict[str, Any], outputs: Columns) -> bytes:
    """The outputs, in the form that the request has. A single output gets no name."""
    body: Any
    if len(outputs) == 1:
        [body] = outputs.values()
    elif "inputs" in request:
        body = outputs
    else:
        body = [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
    key = "outputs" if "inputs" in request else "predictions"
    return json.dumps({key: body}, ensure_ascii=False, default=bytes.decode).encode()


def _column(name: str, rows: Any, info: Any) -> list[Any]:
    inner = dimensions(info)[1:]
    check_shape(name, [len(rows), *inner] if isinstance(rows, list) else [], info)
    kind = PYTHON_TYPES[info.dtype]
    try:
        return [_converted(row, kind, inner) for row in rows]
    except ValueError:
        form = f"{type_name(info.dtype)} of shape {dimensions(info)}"
        raise RefusalError(f"{name} must be {form}") from None


def _converted(value: Any, kind: type, shape: list[int]) -> Any:
    match value:
        case list() if shape[:1] == [len(value)]:
            return [_converted(element, kind, shape[1:]) for element in value]
        case _ if shape:
            pass
        case str() if kind is bytes:
            return value.encode(errors="surrogatepass")
        case {"b64": str(encoded)} if kind is bytes:
            return base64.b64decode(encoded, validate=True)
        case bool():
            if kind is bool:
                return value
        case int() if kind is int and value in _INT32:
            return value
        case int() | float() if kind is float:
            return float(max(min(value, _FLOAT32_MAX), -_FLOAT32_MAX))
    raise ValueError
