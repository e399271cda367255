"""TF Serving's REST interface, and the page."""

import asyncio
import ipaddress
import re
from importlib import resources
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from google.protobuf.json_format import MessageToDict
from grpc import StatusCode

from gnmt_tf.formats.messages import message
from gnmt_tf.formats.signatures import DEFAULT
from gnmt_tf.server import json_tensors
from gnmt_tf.server.service import RefusalError, Service

_PATH = re.compile(
    r"/v1/models(/(?P<name>[^/:]+))?(/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>:predict|/metadata)?",
    re.IGNORECASE,
)
_HTTP_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    # Only size earns this code here, and TF Serving's 429 would invite a retry.
    StatusCode.RESOURCE_EXHAUSTED: 413,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
_PAGE = {"": "text/html", "page.js": "text/javascript", "page.css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def application(service: Service, timeout: float, *, private: bool) -> web.Application:
    """The REST routes. If `private`, they answer only requests that name this machine."""

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            # Another site's script could reach a loopback port by pointing its own name at it.
            if private and not is_loopback(re.sub(r":\d*$", "", request.host)):
                raise RefusalError("the Host must be localhost", StatusCode.PERMISSION_DENIED)
            async with asyncio.timeout(timeout):
                response = await handler(request)
        except TimeoutError:
            response = _refused(f"no answer in {timeout:g} s", StatusCode.DEADLINE_EXCEEDED)
        except web.RequestPayloadError:
            response = _refused("the body cannot be decoded", StatusCode.INVALID_ARGUMENT)
        except RefusalError as error:
            response = _refused(str(error), error.code)
        response.headers.update(_HEADERS)
        return response

    async def models(request: web.Request) -> web.Response:
        return await _models(service, request)

    async def about(_: web.Request) -> web.Response:
        facts = {"name": service.name, "languages": service.languages}
        return web.json_response(facts | {"signatures": list(service.signatures)})

    app = web.Application(middlewares=[guarded])
    app.router.add_route("*", "/v1/{rest:.*}", models)
    app.router.add_get("/page.json", about)
    for path in _PAGE:
        app.router.add_get(f"/{path}", _page)
    return app


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _refused(reason: str, code: StatusCode) -> web.Response:
    return web.json_response({"error": reason}, status=_HTTP_STATUSES[code])


async def _page(request: web.Request) -> web.Response:
    name = request.path[1:]
    file = resources.files(__package__) / "page" / (name or "page.html")
    return web.Response(text=file.read_text("utf-8"), content_type=_PAGE[name])


async def _models(service: Service, request: web.Request) -> web.Response:
    parts = _PATH.fullmatch(request.path)
    action = (parts["action"] or "").lower() if parts else None
    if not parts or request.method != ("POST" if action == ":predict" else "GET"):
        raise RefusalError(f"malformed request: {request.method} {request.raw_path}")
    spec = message("ModelSpec")(name=parts["name"], version_label=parts["label"])
    if parts["version"]:
        spec.version.value = int(parts["version"])
    resolved = service.resolve(spec)
    if action == ":predict":
        return await _predict(service, request)
    if not action:
        return web.json_response(_as_json(service.status(spec)))
    signatures = _as_json(message("SignatureDefMap")(signature_def=service.signatures))
    named = _as_json(resolved) | {"version": str(service.version)}
    return web.json_response({"model_spec": named, "metadata": {"signature_def": signatures}})


async def _predict(service: Service, request: web.Request) -> web.Response:
    with service.admitted() as grow:
        grow(request.content_length or 0)
        received = bytearray()
        # A body that is chunked or compressed shows its size only as it is read.
        async for part in request.content.iter_any():
            received += part
            grow(len(received))
        body = json_tensors.parse(bytes(received))
        name = body.get("signature_name") or DEFAULT
        outputs = await service.predict(name, json_tensors.inputs_of(body, service.signature(name)))
    return web.Response(body=json_tensors.answer(body, outputs), content_type="application/json")


def _as_json(answer: Any) -> dict[str, Any]:
    return MessageToDict(
        answer, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
