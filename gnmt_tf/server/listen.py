"""Opens both ports, and closes them on SIGTERM or Ctrl-C once the requests in hand are answered."""

import asyncio
import contextlib
import dataclasses
import logging
import os
import signal
import ssl
import sys
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import grpc
from aiohttp import web
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_REQUEST_BYTES
from gnmt_tf.formats.locations import Location, Locations, listed
from gnmt_tf.formats.messages import SERVICES
from gnmt_tf.server import HOST, PORT, QUEUE, REST_PORT, TIMEOUT, grpc_api, http_app
from gnmt_tf.server.access import Access
from gnmt_tf.server.catalog import Catalog
from gnmt_tf.server.monitoring import Monitor
from gnmt_tf.server.service import Service
from gnmt_tf.server.sources import Sources
from gnmt_tf.system import native, process

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_SENDING_SECONDS = 10
"""At the end, for the last answers to be sent."""
# Without the first, a second server on the same port would silently take half of the calls.
_GRPC_OPTIONS = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES)]


@dataclasses.dataclass(frozen=True)
class _Ports:
    """Where and how to listen. A port of 0 is any free one."""

    host: str
    grpc: int
    rest: int
    certificate: Location | None
    key: Location | None

    def address(self, port: int) -> str:
        """HOST:PORT, as in a URL."""
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


def serve(
    model: Locations | None = None,
    *,
    host: str = HOST,
    port: int = PORT,
    rest_port: int = REST_PORT,
    name: str | None = None,
    threads: int | None = None,
    queue: int = QUEUE,
    timeout: float = TIMEOUT,
    cert: Location | None = None,
    key: Location | None = None,
    api_keys: Location | None = None,
    allow_origins: Iterable[str] = (),
    access_log: Location | None = None,
) -> None:
    """Serve until SIGTERM or Ctrl-C. Call it from the main thread.

    `model` is a model, a folder of models or a models.config, or a list of them. `timeout` bounds
    a REST request, an idle connection, and the wait for the last requests at the end.
    """
    if not host:
        raise UserError("--host is empty")
    access, threads = Access(host, api_keys, allow_origins), threads or native.cores()
    catalog = Catalog(Sources(listed(model), name or None), threads)
    service = Service(catalog, access, Monitor(catalog, access_log), threads, queue)
    if process.owned():
        _allow_many_connections()
    asyncio.run(_listen(service, _Ports(host, port, rest_port, cert, key), timeout))


async def _listen(service: Service, ports: _Ports, timeout: float) -> None:
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in _SIGNALS:
        if os.name == "nt":  # its event loop takes no signal handlers
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
        else:
            loop.add_signal_handler(number, stopping.set)
    tls, credentials = _tls(ports)

    server, checks = grpc.aio.server(options=_GRPC_OPTIONS), health.aio.HealthServicer()
    server.add_generic_rpc_handlers(grpc_api.handlers(service))
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    for name in (*SERVICES, *(one.full_name for one in SERVICES.values())):
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    grpc_port = _bind(server, ports.address(ports.grpc), credentials)

    # aiohttp's own logs quote requests.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)
    runner = web.AppRunner(
        http_app.application(service, timeout),
        access_log=None,
        handler_cancellation=True,
        keepalive_timeout=timeout,  # which also ends a connection whose headers never do
        shutdown_timeout=_SENDING_SECONDS,
    )
    await runner.setup()
    await server.start()
    watching = asyncio.create_task(service.catalog.watch())
    try:
        await web.TCPSite(runner, ports.host, ports.rest, ssl_context=tls).start()
        s, rest = "s" if tls else "", ports.address(runner.addresses[0][1])
        for model in service.catalog.newest():
            target = f"{ports.address(grpc_port)}/{quote(model.name)}"
            log.info("serving grpc%s://%s, with REST and a page at http%s://%s", s, target, s, rest)
        await stopping.wait()
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        log.info("finishing the requests in hand; a second signal does not wait")
        await checks.enter_graceful_shutdown()
        # aiohttp's own shutdown would stop reading a body that is still on its way.
        await asyncio.wait([asyncio.create_task(service.drain())], timeout=timeout)
    finally:
        watching.cancel()
        await asyncio.gather(server.stop(_SENDING_SECONDS), runner.cleanup())


def _tls(ports: _Ports) -> tuple[ssl.SSLContext | None, grpc.ServerCredentials | None]:
    if not ports.certificate and not ports.key:
        return None, None
    if not ports.certificate or not ports.key:
        raise UserError("TLS needs both a certificate and a key")
    pair = Path(ports.key).read_bytes(), Path(ports.certificate).read_bytes()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(ports.certificate, ports.key, password="")
    except ssl.SSLError:
        raise UserError(
            "the certificate and key must be a matching, unencrypted PEM pair"
        ) from None
    return context, grpc.ssl_server_credentials([pair])


def _allow_many_connections() -> None:
    """At the usual limit of 1,024 open files, as many idle connections would shut others out."""
    if sys.platform != "win32":
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with contextlib.suppress(ValueError, OSError):  # macOS refuses what it reports
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _bind(server: grpc.aio.Server, address: str, credentials: grpc.ServerCredentials | None) -> int:
    try:
        if credentials:
            return server.add_secure_port(address, credentials)
        return server.add_insecure_port(address)
    except RuntimeError:
        raise UserError(
            f"cannot listen on {address}: it is in use, or not this machine's"
        ) from None
