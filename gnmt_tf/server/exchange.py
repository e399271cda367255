"""What an HTTP handler is given."""

from typing import NamedTuple

from aiohttp import web

from gnmt_tf.server.bodies import Uploads
from gnmt_tf.server.downloads import Downloads
from gnmt_tf.server.monitoring import Visit
from gnmt_tf.server.service import Service


class Exchange(NamedTuple):
    """One request, and the server that it has reached."""

    request: web.Request
    visit: Visit
    service: Service
    uploads: Uploads
    downloads: Downloads

    async def body(self) -> bytes:
        """Read the request's body."""
        return await self.uploads.read(self.request)

    def check_key(self, key: str | None = None) -> None:
        """Refuse if the server needs a key, and neither the header nor `key` is one."""
        self.service.access.check_key(self.request.headers.get("Authorization"), key)
