"""Between `Tensor` messages and lists of rows."""

import itertools
import math
from typing import Any

import numpy as np
from more_itertools import chunked

from gnmt_tf.formats.messages import dimensions, message
from gnmt_tf.formats.signatures import Columns

# For each Python type: its `DataType`, its field, and its form in `tensor_content`.
_FORMS: dict[type, tuple[int, str, str | None]] = {
    float: (1, "float_val", "<f4"),
    int: (3, "int_val", "<i4"),
    bytes: (7, "string_val", None),
    bool: (10, "bool_val", "?"),
}
PYTHON_TYPES = {dtype: kind for kind, (dtype, _, _) in _FORMS.items()}


def write(tensor: Any, rows: list[Any], like: Any = None) -> None:
    """Fill in a `Tensor`. Its type and width are those of a `TensorInfo`, or of the first row."""
    if like is None:
        kind, inner = type(rows[0]), []
    else:
        kind, inner = PYTHON_TYPES[like.dtype], dimensions(like)[1:]
    tensor.dtype, field, _ = _FORMS[kind]
    for size in (len(rows), *inner):
        tensor.tensor_shape.dim.add(size=size)
    getattr(tensor, field).extend(itertools.chain.from_iterable(rows) if inner else rows)


def read(tensor: Any) -> list[Any]:
    """The rows of a `Tensor` of rank 1 or 2. Raises ValueError if it does not fill its shape."""
    kind, shape = PYTHON_TYPES[tensor.dtype], dimensions(tensor)
    _, field, packed = _FORMS[kind]
    size, values = math.prod(shape), list(getattr(tensor, field))
    if tensor.tensor_content:
        values = np.frombuffer(tensor.tensor_content, packed).tolist() if packed else []
    elif kind is not bytes or len(values) <= 1:
        # TensorFlow leaves out repeats of the last value.
        values += (values[-1:] or [kind()]) * (size - len(values))
    if len(values) != size:
        raise ValueError(f"has {len(values)} values for shape {shape}")
    return list(chunked(values, shape[1])) if shape[1:] else values


def predict_request(signature: str, inputs: Columns, **model_spec: Any) -> Any:
    """A `PredictRequest` for one row or more."""
    request = message("PredictRequest")(model_spec={"signature_name": signature, **model_spec})
    for name, rows in inputs.items():
        write(request.inputs[name], rows)
    return request
