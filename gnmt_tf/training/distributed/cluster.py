"""Training in several processes, which find each other through `TF_CONFIG`."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from gnmt_tf.errors import UserError
from gnmt_tf.system import process
from gnmt_tf.training.distributed.devices import Devices

log = logging.getLogger(__name__)

_LOST = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError)


def _resolver(*jobs: str) -> Any:
    """`TF_CONFIG`, which must list these jobs and this task."""
    try:
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        cluster = resolver.cluster_spec()
        if missing := [job for job in jobs if job not in cluster.jobs]:
            raise UserError(f"TF_CONFIG must be set, and its cluster must list a {missing[0]} job")
        cluster.task_address(resolver.task_type, resolver.task_id)
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"TF_CONFIG is not valid: {error}") from error
    return resolver


class _Cluster(Devices):
    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        try:
            with super().watched():
                yield
        except _LOST as error:
            raise UserError("lost another task: start the command again to resume") from error


class Workers(_Cluster):
    """Synchronous replicas. Every process runs the loop, on its own rows of the same batches."""

    steps_in_flight = 0  # a step and `total` must meet the other workers in the same order

    def __init__(self) -> None:
        resolver = _resolver("worker")
        first = "chief" if "chief" in resolver.cluster_spec().jobs else "worker"
        self.chief = (resolver.task_type, resolver.task_id) == (first, 0)
        log.info("waiting for the other workers")
        with process.silenced():
            super().__init__(tf.distribute.MultiWorkerMirroredStrategy(resolver))

    def total(self, values: Any) -> np.ndarray:
        total = self._total(tf.constant(np.asarray(values, np.float64)))
        return np.asarray(total, np.asarray(values).dtype)

    @tf.function(autograph=False)
    def _total(self, values: tf.Tensor) -> tf.Tensor:
        def once_a_process(x: tf.Tensor) -> tf.Tensor:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            first = tf.equal(replica % len(self.strategy.extended.worker_devices), 0)
            return tf.where(first, x, tf.zeros_like(x))

        return self.strategy.reduce("SUM", self.strategy.run(once_a_process, (values,)), axis=None)


class ParameterServers(_Cluster):
    """The paper's asynchronous replicas. The chief hands each batch to a worker that is free.

    In a worker or a parameter server, creating this serves until the process is stopped.
    """

    def __init__(self) -> None:
        resolver = _resolver("chief", "worker", "ps")
        cluster, job, index = resolver.cluster_spec(), resolver.task_type, resolver.task_id
        if job != "chief":
            self._server = tf.distribute.Server(cluster, job, index, protocol="grpc")
            log.info("serving as %s %d until stopped", job, index)
            threading.Event().wait()  # unlike the server's own join, this heeds Ctrl-C
        log.info("waiting for the workers and parameter servers")
        super().__init__(tf.distribute.experimental.ParameterServerStrategy(resolver))
        self._coordinator = tf.distribute.coordinator.ClusterCoordinator(self.strategy)
        self.steps_in_flight = 2 * cluster.num_tasks("worker")

    def submit(self, step: Any, arguments: tuple[Any, ...]) -> Callable[[], Any]:
        result = self._coordinator.schedule(step, arguments)

        def fetch() -> Any:
            try:
                return result.fetch()
            except _LOST:
                self._coordinator.join()  # raises the cause, if a step failed
                return None  # the step was done, and then its worker died with the result

        return fetch
