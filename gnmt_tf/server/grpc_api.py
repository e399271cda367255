"""TF Serving's PredictionService and ModelService."""

from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from gnmt_tf.formats import tensors
from gnmt_tf.formats.messages import PACKAGE, SERVICES, dimensions, message, type_name
from gnmt_tf.formats.signatures import DEFAULT, row_sizes
from gnmt_tf.server.service import RefusalError, Service, check_names, check_shape

_Method = Callable[[Service, Any], Awaitable[Any]]


def handlers(service: Service) -> list[grpc.GenericRpcHandler]:
    """For a `grpc.aio` server, which cancels a call when its deadline passes."""
    methods = {"Predict": _predict, "GetModelMetadata": _metadata, "GetModelStatus": _status}
    return [
        grpc.method_handlers_generic_handler(
            one.full_name, {m.name: _handler(service, m.name, methods[m.name]) for m in one.methods}
        )
        for one in SERVICES.values()
    ]


def _handler(service: Service, name: str, method: _Method) -> grpc.RpcMethodHandler:
    parse = message(f"{name}Request").FromString

    async def handle(request: bytes, context: Any) -> Any:
        try:
            return (await method(service, parse(request))).SerializeToString()
        except DecodeError:
            refusal = RefusalError(f"the request is not a {name}Request")
        except RefusalError as error:
            refusal = error.with_traceback(None)
        context.set_code(refusal.code)
        context.set_details(str(refusal))
        return b""

    return grpc.unary_unary_rpc_method_handler(handle)


async def _predict(service: Service, request: Any) -> Any:
    spec = service.resolve(request.model_spec)
    spec.signature_name = request.model_spec.signature_name or DEFAULT
    signature = service.signature(spec.signature_name)
    check_names(request.inputs, signature)
    wanted = request.output_filter or signature.outputs
    if len(set(wanted) & set(signature.outputs)) < len(wanted):
        raise RefusalError(f"output_filter takes each of {sorted(signature.outputs)} at most once")
    inputs = {name: _rows(name, request.inputs[name], x) for name, x in signature.inputs.items()}
    sizes = (sum(row_sizes({name: rows})) for name, rows in inputs.items())
    with service.admitted() as grow:
        grow(sum(sizes))
        outputs = await service.predict(spec.signature_name, inputs)
    response = message("PredictResponse")(model_spec=spec)
    for name in wanted:
        tensors.write(response.outputs[name], outputs[name], signature.outputs[name])
    return response


def _rows(name: str, tensor: Any, info: Any) -> list[Any]:
    if tensor.dtype != info.dtype:
        raise RefusalError(f"{name} must be {type_name(info.dtype)}, not {type_name(tensor.dtype)}")
    check_shape(name, dimensions(tensor), info)
    try:
        return tensors.read(tensor)
    except ValueError:
        raise RefusalError(f"the values of {name} do not fit its shape") from None


async def _metadata(service: Service, request: Any) -> Any:
    if set(request.metadata_field) != {"signature_def"}:
        raise RefusalError("metadata_field must be signature_def")
    packed = {
        "type_url": f"type.googleapis.com/{PACKAGE}.SignatureDefMap",
        "value": message("SignatureDefMap")(signature_def=service.signatures).SerializeToString(),
    }
    response = message("GetModelMetadataResponse")
    return response(
        model_spec=service.resolve(request.model_spec), metadata={"signature_def": packed}
    )


async def _status(service: Service, request: Any) -> Any:
    return service.status(request.model_spec)
