import gc
import importlib
import os

import filelock
import hypothesis
import pytest
import servers
import toy

from gnmt_tf import Translator
from gnmt_tf.system import native, process
from gnmt_tf.workflows.train import train

os.environ["CUDA_VISIBLE_DEVICES"] = ""
# The toy networks' ops are tiny, and the other core has a worker of its own.
with process.environment(TF_ENABLE_ONEDNN_OPTS="0", TF_USE_LEGACY_KERAS="1"):
    native.start_tensorflow()
gc.set_threshold(500_000)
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


def pytest_collection_modifyitems(items):
    """The files that train and export go first, so that the workers end together."""
    slow = [
        "docs",
        "architectures",
        "training",
        "cluster",
        "export",
        "released_formats",
        "notebook",
    ]
    places = {f"test_{name}": place for place, name in enumerate(slow)}
    items.sort(key=lambda item: places.get(item.path.stem, len(slow)))


@pytest.fixture(scope="module", autouse=True)
def _memory_returned():
    yield
    native.release_memory()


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
def tuned(tmp_path_factory, worker_id):
    """The shipped model, fine-tuned in 8 bits on a corpus that has another word for a bicycle.

    The workers share one run, which the second finds finished.
    """
    own = tmp_path_factory.getbasetemp()
    folder = own if worker_id == "master" else own.parent
    settings = {"steps": 130, "batch_tokens": 300, "evaluations": 1, "quantize": 1}
    settings |= {"augment": False, "learning_rate": 1.5e-3}
    with filelock.FileLock(folder / "tuned.lock"):
        corpus = toy.write(folder / "jargon.tsv", toy.JARGON)
        return train([corpus], folder / "tuned", base="included", settings=settings)
