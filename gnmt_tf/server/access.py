"""Who may call: API keys, browsers' origins and, on loopback, the Host."""

import fnmatch
import hashlib
import ipaddress
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from grpc import StatusCode

from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Location
from gnmt_tf.server.refusals import RefusalError

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s?#]+")


class Access:
    """`keys` is a file with one on each line. An origin may hold `*`."""

    def __init__(self, host: str, keys: Location | None, origins: Iterable[str]) -> None:
        self._private = _is_loopback(host)
        self._digests = set() if keys is None else set(map(_digest, _read_keys(Path(keys))))
        self._origins = [origin.lower().removesuffix("/") for origin in origins]
        for origin in self._origins:
            if not _ORIGIN.fullmatch(origin):
                raise UserError(f"--allow-origin takes SCHEME://HOST[:PORT], not {origin!r}")

    @property
    def needs_key(self) -> bool:
        return bool(self._digests)

    def check_key(self, authorization: str | None, key: str | None = None) -> None:
        """Refuse unless the header's value, or else `key`, holds a listed key."""
        if not self._digests:
            return
        scheme, _, token = (authorization or "").partition(" ")
        given = [one.strip() for one in (token if scheme.lower() == "bearer" else "", key) if one]
        if self._digests.isdisjoint(map(_digest, given)):
            reason = "the API key is not valid" if given else "this server needs an API key"
            raise RefusalError(reason, StatusCode.UNAUTHENTICATED)

    def allows(self, origin: str) -> bool:
        """Whether pages of this other site may call."""
        patterns = (one.replace("[", "[[]") for one in self._origins)
        return any(fnmatch.fnmatchcase(origin.lower(), pattern) for pattern in patterns)

    def check_browser(self, host: str, headers: Mapping[str, str]) -> None:
        """Refuse what another site's page has made a browser send."""
        # Such a page could reach a loopback port by pointing its own name at it.
        if self._private and not _is_loopback(re.sub(r":\d*$", "", host)):
            raise RefusalError("the Host must be localhost", StatusCode.PERMISSION_DENIED)
        if not (origin := headers.get("Origin")) or self.allows(origin):
            return
        # Behind a proxy the Host may be another, but the browser still knows.
        if origin.partition("://")[2] != host and headers.get("Sec-Fetch-Site") != "same-origin":
            reason = f"the server was not started with --allow-origin {origin}"
            raise RefusalError(reason, StatusCode.PERMISSION_DENIED)


def _read_keys(file: Path) -> list[str]:
    lines = map(str.strip, file.read_text("utf-8-sig", "replace").splitlines())
    keys = [line for line in lines if line and not line.startswith("#")]
    if not keys or not all(re.fullmatch("[!-~]+", key) for key in keys):
        raise UserError(f"{file} must be UTF-8 with a key on each line: ASCII, without spaces")
    return keys


def _digest(key: str) -> bytes:
    """Comparing these takes a time that tells nothing of the keys."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()


def _is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
