"""Starting TensorFlow, and fitting it to the machine's cores and memory."""

import ctypes
import gc
import importlib.util
import logging
import os
import platform
import sys
from pathlib import Path

from gnmt_tf.errors import UserError
from gnmt_tf.system import process

INSTALL_THE_REST = "install the whole package, gnmt-tf, in place of gnmt-tf-runtime"

_MAX_SHARDS = 8
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
"""Tracing makes millions of objects that live on. Python's default spends a fifth of it on them."""
# mallopt's parameter numbers in glibc.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_started_in: int | None = None


def start_tensorflow() -> None:
    """Import TensorFlow and tensorflow-text's ops, or refuse where they would hang."""
    global _started_in
    if _started_in == os.getpid():
        return
    if _started_in:
        raise UserError(
            "TensorFlow cannot run in a forked process: use runtime litert, load the model after "
            "the fork, or spawn the process"
        )
    require_tensorflow()
    if process.owned():
        os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")  # or else Keras 3 is imported too
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with process.environment(TF_ENABLE_ONEDNN_OPTS="1"), process.silenced():
        tensorflow = importlib.import_module("tensorflow")
        importlib.import_module("tensorflow_text")
        tensorflow.config.list_physical_devices()
    _started_in = os.getpid()
    if process.owned():
        gc.freeze()
        for name in ("tensorflow", "absl"):
            logging.getLogger(name).setLevel(logging.ERROR)


def require_tensorflow() -> None:
    """Refuse in the light runtime, without importing anything."""
    if "tensorflow" not in sys.modules and not importlib.util.find_spec("tensorflow"):
        raise UserError(f"this needs TensorFlow: {INSTALL_THE_REST}")


def cores() -> int:
    """How many this process may use."""
    return os.process_cpu_count() or 1


def batch_shards() -> int:
    """Into how many parts to split a narrow network's batch, to work on them side by side."""
    return min(cores(), _MAX_SHARDS)


def has_bfloat16() -> bool:
    """Whether the CPU multiplies in it, as Zen 4 and Sapphire Rapids do."""
    return sys.platform == "linux" and "avx512_bf16" in Path("/proc/cpuinfo").read_text()


def prefer_small_ops() -> None:
    """Before TensorFlow starts: a narrow network's ops lose by threads, and by oneDNN's set-up.

    Only oneDNN has fast products in bfloat16, and those more than make up for it.
    """
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(cores() // batch_shards()))
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(has_bfloat16())))


def keep_freed_memory() -> None:
    """Stop glibc from handing large tensors back to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def release_memory() -> None:
    """Give back what traced graphs held: they are cycles, and glibc keeps what they free."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
