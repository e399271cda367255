import ctypes
import gc
import importlib
import os
import platform

import hypothesis
import pytest
import servers
import toy

from gnmt_tf import Translator, native
from gnmt_tf.workflows.train import train

os.environ["CUDA_VISIBLE_DEVICES"] = ""
native.start_tensorflow()
config = importlib.import_module("tensorflow").config
config.set_logical_device_configuration(
    config.list_physical_devices("CPU")[0], [config.LogicalDeviceConfiguration()] * 2
)
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="module", autouse=True)
def _memory_returned():
    """Training keeps freed memory, and each export's graphs are a gigabyte of cycles."""
    yield
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return toy.write(tmp_path_factory.mktemp("corpus") / "toy.tsv", toy.PAIRS)


@pytest.fixture(scope="session")
def shipped():
    return Translator.load()


@pytest.fixture(scope="session")
def server():
    with servers.running() as started:
        yield started


@pytest.fixture(scope="session")
def tuned(tmp_path_factory):
    """The shipped model, fine-tuned in 8 bits on a corpus that has another word for a bicycle."""
    folder = tmp_path_factory.mktemp("tuned")
    settings = {"steps": 30, "batch_tokens": 300, "evaluations": 1, "quantize": 1, "augment": False}
    corpus = toy.write(folder / "toy.tsv", toy.JARGON)
    return train([corpus], folder / "run", base="included", settings=settings)
