"""The classes of `serving/tf_serving.proto`.

They live in a pool of their own, so they cannot clash with TensorFlow's or TF Serving's.
"""

from importlib import resources
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from gnmt_tf.errors import UserError

PACKAGE = "tensorflow.serving"

_compiled = (resources.files(__package__) / "tf_serving.binpb").read_bytes()
_file = descriptor_pool.DescriptorPool().AddSerializedFile(
    descriptor_pb2.FileDescriptorSet.FromString(_compiled).file[0].SerializeToString()
)
SERVICES = _file.services_by_name


def message(name: str) -> Any:
    """The class of this name."""
    return message_factory.GetMessageClass(_file.message_types_by_name[name])


def type_name(dtype: int) -> str:
    """The name of a `DataType` number, such as `int32`."""
    known = _file.enum_types_by_name["DataType"].values_by_number.get(dtype)
    return known.name.removeprefix("DT_").lower() if known else f"type {dtype}"


def dimensions(tensor: Any) -> list[int]:
    """The shape of a `Tensor` or a `TensorInfo`. In the second, -1 is any size."""
    return [dim.size for dim in tensor.tensor_shape.dim]


def read_signatures(saved_model: Path) -> dict[str, Any]:
    """The `SignatureDef`s that can be called, in the SavedModel in this folder."""
    try:
        [graph] = (
            message("SavedModel")
            .FromString((saved_model / "saved_model.pb").read_bytes())
            .meta_graphs
        )
    except (DecodeError, ValueError) as error:
        raise UserError(f"the SavedModel in {saved_model} is damaged") from error
    # Copies, which let go of the graph's megabytes.
    copy = message("SignatureDef").FromString
    named = sorted(graph.signature_def.items())
    return {name: copy(one.SerializeToString()) for name, one in named if one.inputs}
