"""Where training runs, on `tf.distribute`. A device that is asked for and absent is an error."""

import concurrent.futures
import contextlib
import functools
import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.util._pywrap_util_port import IsMklEnabled

from gnmt_tf.config import ModelSettings, Settings
from gnmt_tf.errors import UserError
from gnmt_tf.system import native

log = logging.getLogger(__name__)


class Devices:
    """The devices of this process. Subclasses add other processes."""

    chief = True
    """Whether this process owns the run's folder."""
    scorer = ""
    """The device that scores the dev set, if not the default one."""
    steps_in_flight = 1
    """How many steps may be under way while the next one is handed out."""

    def __init__(
        self, strategy: tf.distribute.Strategy | None = None, layers: Sequence[str] = ()
    ) -> None:
        self.strategy, self.layers = strategy or tf.distribute.get_strategy(), layers
        self._runner = concurrent.futures.ThreadPoolExecutor(1)

    def adapt(self, settings: Settings) -> Settings:
        """The settings with what these devices require."""
        if settings.training.precision != "auto":
            return settings
        return settings.override({"precision": self._fastest_precision(settings.model)})

    def _fastest_precision(self, shape: ModelSettings) -> str:
        """Never float16, whose range is unsafe."""
        cards = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
        ampere = [card.get("compute_capability", (0, 0)) >= (8, 0) for card in cards]
        on_cpu = native.has_bfloat16() and IsMklEnabled() and not shape.tiny
        return "bfloat16" if (all(ampere) if ampere else on_cpu) else "float32"

    def shards(self, settings: Settings) -> int:
        """Into how many parts a replica splits its rows, to keep a CPU's cores busy."""
        alone = self.strategy is tf.distribute.get_strategy() and not self.layers
        small_ops = settings.model.narrow and not settings.training.xla
        return native.batch_shards() if alone and small_ops and not _found("GPU") else 1

    def submit(self, step: Any, arguments: tuple[Any, ...]) -> Callable[[], Any]:
        """Start a step, and return a function that waits for its result: None if it is lost."""
        return self._runner.submit(step, *arguments).result

    def total(self, values: Any) -> np.ndarray:
        """The sum over the processes that run the training loop. All of them must ask."""
        return np.asarray(values)

    def from_chief(self, values: Any) -> np.ndarray:
        """The chief's values."""
        return self.total(values if self.chief else np.zeros_like(values))

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """Meanwhile, a failure of the devices becomes a message."""
        try:
            yield
        except tf.errors.ResourceExhaustedError as error:
            raise UserError("the device is out of memory: raise accumulate") from error


class _Tpu(Devices):
    scorer = "CPU"  # its search changes shape at every step

    def __init__(self) -> None:
        try:
            resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
            tf.config.experimental_connect_to_cluster(resolver)
            tf.tpu.experimental.initialize_tpu_system(resolver)
        except (ValueError, RuntimeError, tf.errors.OpError) as error:
            raise UserError(f"found no TPU: {str(error).strip().splitlines()[0]}") from error
        super().__init__(tf.distribute.TPUStrategy(resolver))

    def adapt(self, settings: Settings) -> Settings:
        return super().adapt(settings.override({"xla": True}))

    def _fastest_precision(self, shape: ModelSettings) -> str:
        return "bfloat16"


def _found(kind: str) -> list[str]:
    return [device.name for device in tf.config.list_logical_devices(kind)]


def _nvidia_card() -> str | None:
    """The name of the first card that NVIDIA's driver lists, unless the user has hidden them."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=False)
    return None if listed.returncode else listed.stdout.partition("\n")[0]


def _several(strategy: str) -> list[str]:
    """The GPUs or, where a program has split the CPU into logical devices, those."""
    devices = _found("GPU") or _found("CPU")
    if len(devices) < 2:
        raise UserError(f"{strategy} needs two or more GPUs, and found {len(_found('GPU'))}")
    log.info("training on %d devices", len(devices))
    return devices


@functools.cache
def _mirrored() -> tf.distribute.Strategy:
    """One for the process: a second would give its collective ops the same keys."""
    return tf.distribute.MirroredStrategy(_several("mirrored"))


def skip_grappler_on_a_cpu() -> None:
    """For the whole process. It takes seconds for each graph, and gains nothing on small ops."""
    if not _found("GPU"):
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def local_devices(strategy: str) -> Devices:
    """For the strategies that need no other process."""
    if strategy == "tpu":
        return _Tpu()
    if unused := not _found("GPU") and _nvidia_card():
        advice = f"TensorFlow cannot use this machine's {unused}: it needs the gpu extra"
        advice += ', `pip install ".[gpu]"`, and a driver for CUDA 12'
        if strategy != "auto":
            raise UserError(advice)
        log.warning("%s; training on the CPU", advice)
    if strategy == "mirrored":
        return Devices(_mirrored())
    if strategy == "layers":
        return Devices(layers=_several(strategy))
    if strategy == "gpu" and not _found("GPU"):
        raise UserError("found no GPU: TensorFlow needs one, with its driver and CUDA libraries")
    return Devices()
