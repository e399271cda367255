"""Starting the native libraries quietly and with the right switches."""

import contextlib
import ctypes
import importlib
import logging
import os
import platform
import sys
import threading
from collections.abc import Iterator

_STDERR = 2
_MAX_SHARDS = 8
_silence = threading.RLock()
# mallopt's parameter numbers in glibc.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Discard what C++ code prints to stderr meanwhile. Parts of it ignore every log level."""
    with _silence, open(os.devnull, "wb") as nowhere:
        sys.stderr.flush()
        original = os.dup(_STDERR)
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, _STDERR)
            os.close(original)


def start_tensorflow() -> None:
    """Import TensorFlow and tensorflow-text's ops. The user's own environment variables win."""
    # Each session gets its own threads, so that a translator's choice binds no other code.
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")
    if "tensorflow_text" in sys.modules:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with silenced():
        tensorflow = importlib.import_module("tensorflow")
        importlib.import_module("tensorflow_text")
        tensorflow.config.list_physical_devices()
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batch_shards() -> int:
    """Into how many parts to split a narrow network's batch, to work on them side by side."""
    return min(cores(), _MAX_SHARDS)


def prefer_small_ops() -> None:
    """Before TensorFlow starts: a narrow network's ops lose by threads, and by oneDNN's set-up."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(cores() // batch_shards()))
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


def keep_freed_memory() -> None:
    """Stop glibc from handing large tensors back to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
