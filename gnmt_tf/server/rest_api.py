"""TF Serving's REST interface."""

import re
from typing import Any

from aiohttp import web
from google.protobuf.json_format import MessageToDict

from gnmt_tf.formats.messages import message
from gnmt_tf.formats.signatures import DEFAULT
from gnmt_tf.server import json_tensors
from gnmt_tf.server.exchange import Exchange
from gnmt_tf.server.refusals import RefusalError

_PATH = re.compile(
    r"/v1/models(/(?P<name>[^/:]+))?(/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>:predict|/metadata)?",
    re.IGNORECASE,
)


async def models(exchange: Exchange) -> web.Response:
    """Every path under /v1."""
    exchange.check_key()
    request, catalog = exchange.request, exchange.service.catalog
    parts = _PATH.fullmatch(request.path)
    action = (parts["action"] or "").lower() if parts else None
    if not parts or request.method != ("POST" if action == ":predict" else "GET"):
        raise RefusalError(f"malformed request: {request.method} {request.raw_path}")
    spec = message("ModelSpec")(name=parts["name"], version_label=parts["label"])
    if parts["version"]:
        spec.version.value = int(parts["version"])
    if action == ":predict":
        return await _predict(exchange, spec)
    if not action:
        return web.json_response(_as_json(catalog.status(spec)))
    version = exchange.visit.uses(catalog.resolve(spec))
    signatures = _as_json(message("SignatureDefMap")(signature_def=version.signatures))
    named = _as_json(version.spec()) | {"version": str(version.number)}
    return web.json_response({"model_spec": named, "metadata": {"signature_def": signatures}})


async def _predict(exchange: Exchange, spec: Any) -> web.Response:
    service, received = exchange.service, await exchange.body()
    version = exchange.visit.uses(service.catalog.resolve(spec))
    with service.queued(len(received)):
        body = json_tensors.parse(received)
        name = body.get("signature_name") or DEFAULT
        inputs = json_tensors.inputs_of(body, version.signature(name))
        outputs = await service.predict(exchange.visit, version, name, inputs)
    return web.Response(body=json_tensors.answer(body, outputs), content_type="application/json")


def _as_json(answer: Any) -> dict[str, Any]:
    return MessageToDict(
        answer, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
