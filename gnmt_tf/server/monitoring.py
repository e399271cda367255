"""Prometheus metrics and the access log. Neither holds anything that a client wrote."""

import dataclasses
import datetime
import json
import logging
import logging.handlers
import sys
import time
from collections.abc import Iterator

import prometheus_client as prometheus
from grpc import StatusCode
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gnmt_tf.formats.locations import Location
from gnmt_tf.server.catalog import Catalog
from gnmt_tf.server.version import ModelVersion

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 120)


@dataclasses.dataclass
class Visit:
    """What is known of one request. Handlers fill it in."""

    client: str
    route: str
    """A gRPC method, or the pattern of a path."""
    model: str = ""
    version: int | None = None
    rows: int = 0
    bytes: int = 0
    code: StatusCode = StatusCode.OK
    began: float = dataclasses.field(default_factory=time.perf_counter)

    def uses(self, version: ModelVersion) -> ModelVersion:
        """Note the version that answers, and return it."""
        self.model, self.version = version.name, version.number
        return version


class Monitor:
    """`access_log` is a file to append to, or "-" for stdout."""

    def __init__(self, catalog: Catalog, access_log: Location | None) -> None:
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        registry.register(_CatalogCollector(catalog))
        self.in_hand = prometheus.Gauge(
            "gnmt_requests_in_hand", "Requests that are queued or running.", registry=registry
        )
        self._requests = prometheus.Counter(
            "gnmt_requests", "Requests, by outcome.", ["route", "model", "code"], registry=registry
        )
        self._seconds = prometheus.Histogram(
            "gnmt_request_duration_seconds",
            "Of the requests that were answered.",
            ["route", "model"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._rows, self._bytes = (
            prometheus.Counter(
                f"gnmt_{unit}", f"Input {unit} answered.", ["model", "version"], registry=registry
            )
            for unit in ("rows", "bytes")
        )
        self._log: logging.Handler | None = None
        if access_log == "-":
            self._log = logging.StreamHandler(sys.stdout)
        elif access_log is not None:
            self._log = logging.handlers.WatchedFileHandler(access_log, encoding="utf-8")

    def record(self, visit: Visit) -> None:
        """Count a request that has ended."""
        seconds = time.perf_counter() - visit.began
        self._requests.labels(visit.route, visit.model, visit.code.name).inc()
        if visit.code == StatusCode.OK and visit.rows:
            self._seconds.labels(visit.route, visit.model).observe(seconds)
            self._rows.labels(visit.model, visit.version).inc(visit.rows)
            self._bytes.labels(visit.model, visit.version).inc(visit.bytes)
        if self._log:
            now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
            entry = {"time": now, **vars(visit), "code": visit.code.name}
            del entry["began"]
            line = json.dumps(entry | {"seconds": round(seconds, 4)})
            self._log.handle(logging.makeLogRecord({"msg": line}))


class _CatalogCollector(Collector):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def collect(self) -> Iterator[GaugeMetricFamily]:
        served = GaugeMetricFamily(
            "gnmt_model_served", "1 for each version.", labels=["model", "version"]
        )
        for version in self._catalog:
            served.add_metric([version.name, str(version.number)], 1)
        yield served
        faults = sum(map(len, self._catalog.faults.values()))
        yield GaugeMetricFamily("gnmt_load_faults", "Versions or configs that do not load.", faults)
