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


def keep_freed_memory() -> None:
    """Stop glibc from handing large tensors back to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
