"""From the name of a strategy to its devices. Some of it must come before TensorFlow starts."""

import importlib
import os
from typing import TYPE_CHECKING

from gnmt_tf.errors import UserError
from gnmt_tf.system import native, process

if TYPE_CHECKING:
    from gnmt_tf.training.distributed.devices import Devices

_STRATEGIES = ("auto", "gpu", "mirrored", "layers", "multi-worker", "parameter-server", "tpu")


def find_devices(strategy: str, *, narrow: bool) -> "Devices":
    """Start TensorFlow for training. `narrow` describes the network."""
    if strategy not in _STRATEGIES:
        raise UserError(f"unknown strategy {strategy!r}: choose from {', '.join(_STRATEGIES)}")
    small_ops = process.owned() and narrow and strategy == "auto"
    if small_ops:
        native.prefer_small_ops()
    if process.owned():
        _set_up_process(strategy)
    native.start_tensorflow()
    from gnmt_tf.training.distributed.cluster import ParameterServers, Workers
    from gnmt_tf.training.distributed.devices import local_devices, skip_grappler_on_a_cpu

    if small_ops:
        skip_grappler_on_a_cpu()
    if strategy == "multi-worker":
        return Workers()
    return ParameterServers() if strategy == "parameter-server" else local_devices(strategy)


def _set_up_process(strategy: str) -> None:
    if strategy == "tpu":
        _plug_in_tpu()
    if strategy in ("multi-worker", "parameter-server"):
        # An op that waits for another task holds a thread, and with too few they all wait for ever.
        os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(max(native.cores(), 16)))
    native.keep_freed_memory()


def _plug_in_tpu() -> None:
    try:
        library = importlib.import_module("libtpu").get_library_path()
    except ImportError:
        raise UserError("found no TPU: it needs tensorflow-tpu in place of tensorflow") from None
    os.environ.setdefault("PJRT_DEVICE", "TPU")
    os.environ.setdefault("NEXT_PLUGGABLE_DEVICE_USE_C_API", "true")
    os.environ.setdefault("TF_PLUGGABLE_DEVICE_LIBRARY_PATH", library)
