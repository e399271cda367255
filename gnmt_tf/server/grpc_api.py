"""TF Serving's PredictionService and ModelService."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError

from gnmt_tf.formats import tensors
from gnmt_tf.formats.messages import PACKAGE, SERVICES, dimensions, message, type_name
from gnmt_tf.formats.signatures import DEFAULT, row_sizes
from gnmt_tf.server.monitoring import Visit
from gnmt_tf.server.refusals import RefusalError, check_names, check_shape
from gnmt_tf.server.service import Service

_Method = Callable[[Service, Visit, Any], Awaitable[Any]]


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
    def parse(request: bytes) -> Any:
        try:
            return message(f"{name}Request").FromString(request)
        except DecodeError:
            raise RefusalError(f"the request is not a {name}Request") from None

    async def handle(request: bytes, context: Any) -> Any:
        # A peer is ipv4:HOST:PORT or ipv6:[HOST]:PORT.
        client = unquote(context.peer()).partition(":")[2].rpartition(":")[0].strip("[]")
        try:
            with service.visit(client, name) as visit:
                if service.access.needs_key:
                    service.access.check_key(
                        dict(context.invocation_metadata()).get("authorization")
                    )
                return (await method(service, visit, parse(request))).SerializeToString()
        except RefusalError as error:
            context.set_code(error.code)
            context.set_details(str(error))
            return b""

    return grpc.unary_unary_rpc_method_handler(handle)


async def _predict(service: Service, visit: Visit, request: Any) -> Any:
    version = visit.uses(service.catalog.resolve(request.model_spec))
    spec = version.spec()
    spec.signature_name = request.model_spec.signature_name or DEFAULT
    signature = version.signature(spec.signature_name)
    check_names(request.inputs, signature)
    wanted = request.output_filter or signature.outputs
    if len(set(wanted) & set(signature.outputs)) < len(wanted):
        raise RefusalError(f"output_filter takes each of {sorted(signature.outputs)} at most once")
    inputs = {name: _rows(name, request.inputs[name], x) for name, x in signature.inputs.items()}
    sizes = (sum(row_sizes({name: rows})) for name, rows in inputs.items())
    with service.queued(sum(sizes)):
        outputs = await service.predict(visit, version, spec.signature_name, inputs)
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


async def _metadata(service: Service, visit: Visit, request: Any) -> Any:
    if set(request.metadata_field) != {"signature_def"}:
        raise RefusalError("metadata_field must be signature_def")
    version = visit.uses(service.catalog.resolve(request.model_spec))
    packed = {
        "type_url": f"type.googleapis.com/{PACKAGE}.SignatureDefMap",
        "value": message("SignatureDefMap")(signature_def=version.signatures).SerializeToString(),
    }
    response = message("GetModelMetadataResponse")
    return response(model_spec=version.spec(), metadata={"signature_def": packed})


async def _status(service: Service, visit: Visit, request: Any) -> Any:
    return service.catalog.status(request.model_spec)
