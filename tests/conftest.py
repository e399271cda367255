import hypothesis
import pytest
import toy

from gnmt_tf import Translator, native

native.start_tensorflow()
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return toy.write(tmp_path_factory.mktemp("corpus") / "toy.tsv", toy.PAIRS)


@pytest.fixture(scope="session")
def shipped():
    return Translator.load()
