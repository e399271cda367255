"""The HTTP port: its routes, and what is done around every request."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import resources
from pathlib import PurePath

from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode
from prometheus_client.exposition import choose_encoder

from gnmt_tf.documents.formats import BY_EXTENSION
from gnmt_tf.formats.limits import MAX_REQUEST_BYTES, MAX_ROW_BYTES
from gnmt_tf.server import libretranslate, rest_api
from gnmt_tf.server.bodies import Uploads
from gnmt_tf.server.downloads import Downloads
from gnmt_tf.server.exchange import Exchange
from gnmt_tf.server.refusals import RefusalError
from gnmt_tf.server.service import Service

_Route = Callable[[Exchange], Awaitable[web.Response]]

_HTTP_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.UNAUTHENTICATED: 403,  # as LibreTranslate's clients expect
    StatusCode.NOT_FOUND: 404,
    # Only size earns this code here, and TF Serving's 429 would invite a retry.
    StatusCode.RESOURCE_EXHAUSTED: 413,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
_PAGE = resources.files(__package__) / "page"
_PAGE_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_PREFLIGHT = {
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Max-Age": "7200",
}
_VERSION_HEADER = "Model-Version"


def application(service: Service, timeout: float) -> web.Application:
    """Every route. A request has `timeout` seconds from its headers to its answer."""
    uploads, downloads, access = Uploads(), Downloads(), service.access

    async def answer(request: web.Request, name: str, route: _Route) -> web.Response:
        with service.visit(request.remote or "", name) as visit:
            access.check_browser(request.host, request.headers)
            if request.method == "OPTIONS":
                return web.Response(status=204, headers=_PREFLIGHT)
            try:
                async with asyncio.timeout(timeout):
                    response = await route(Exchange(request, visit, service, uploads, downloads))
            except TimeoutError:
                reason = f"no answer in {timeout:g} s"
                raise RefusalError(reason, StatusCode.DEADLINE_EXCEEDED) from None
            if visit.model:
                response.headers[_VERSION_HEADER] = str(visit.version)
            return response

    def handler(name: str, route: _Route) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            try:
                response = await answer(request, name, route)
            except RefusalError as error:
                status = _HTTP_STATUSES[error.code]
                response = web.json_response({"error": str(error)}, status=status)
            response.headers.update(_HEADERS)
            if (origin := request.headers.get("Origin")) and access.allows(origin):
                response.headers["Access-Control-Allow-Origin"] = origin
                response.headers["Access-Control-Expose-Headers"] = _VERSION_HEADER
            return response

        return handle

    app = web.Application()
    for method, path, route in _routes():
        resource = app.router.add_resource(path)
        handle = handler(resource.canonical.partition("{")[0].rstrip("/") or "/", route)
        for one in {"GET": ["GET", "HEAD", "OPTIONS"], "POST": ["POST", "OPTIONS"]}.get(
            method, "*"
        ):
            resource.add_route(one, handle)
    return app


def _routes() -> list[tuple[str, str, _Route]]:
    return [
        ("*", "/v1/{rest:.*}", rest_api.models),
        ("POST", "/translate", libretranslate.translate),
        ("POST", "/translate_file", libretranslate.translate_file),
        ("GET", "/download_file/{name}", libretranslate.download_file),
        ("POST", "/detect", libretranslate.detect),
        ("GET", "/languages", libretranslate.languages),
        ("GET", "/frontend/settings", libretranslate.settings),
        ("GET", "/health", _health),
        ("GET", "/metrics", _metrics),
        ("GET", "/page.json", _about),
        ("GET", "/", _page),
        *(("GET", f"/{file.name}", _page) for file in _PAGE.iterdir()),
    ]


async def _health(_: Exchange) -> web.Response:
    return web.json_response({"status": "ok"})


async def _metrics(exchange: Exchange) -> web.Response:
    exchange.check_key()
    encode, kind = choose_encoder(exchange.request.headers.get("Accept", ""))
    body = encode(exchange.service.monitor.registry)
    return web.Response(body=body, headers={"Content-Type": kind})


async def _about(exchange: Exchange) -> web.Response:
    """What the page needs to know."""
    exchange.check_key()
    models = [
        {"name": one.name, "languages": one.languages, "signatures": list(one.signatures)}
        for one in exchange.service.catalog.newest()
    ]
    limits = {"textBytes": MAX_ROW_BYTES, "requestBytes": MAX_REQUEST_BYTES}
    return web.json_response({"models": models, "extensions": list(BY_EXTENSION)} | limits)


async def _page(exchange: Exchange) -> web.Response:
    name = exchange.request.path[1:] or "page.html"
    kind = _PAGE_TYPES[PurePath(name).suffix]
    return web.Response(text=(_PAGE / name).read_text("utf-8"), content_type=kind)
