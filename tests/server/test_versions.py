"""Several models, and their versions coming and going."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import servers
from servers import until

from gnmt_tf import Translator, UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.server.sources import Sources

LINES = [f"My brother waited at the station for {n} hours." for n in range(2, 60)]


@pytest.fixture(scope="module")
def toy_model(tmp_path_factory):
    return servers.toy_model(tmp_path_factory.mktemp("toy") / "toy" / "1")


def served(server, name):
    """The numbers of the versions."""
    _, answer = server.rest(f"/v1/models/{name}")
    return [int(one["version"]) for one in answer.get("model_version_status", ())]


def test_a_swap_loses_no_request_and_mixes_no_versions(tmp_path, toy_model, shipped):
    old, new = ([x.text for x in t.translate(LINES)] for t in (Translator.load(toy_model), shipped))
    assert not set(old) & set(new)
    for name in "ab":
        shutil.copytree(toy_model, tmp_path / name / "1")
    done, seen = threading.Event(), set()

    def client(name, rows):
        while not done.is_set():
            _, answer = server.rest(f"/v1/models/{name}:predict", {"inputs": LINES[:rows]})
            texts = answer["outputs"]["translation"]
            assert texts in (old[:rows], new[:rows])
            seen.add((name, rows, texts == new[:rows]))

    with servers.running("-m", tmp_path) as server, ThreadPoolExecutor(4) as pool:
        kinds = list(itertools.product("ab", (1, len(LINES))))
        clients = [pool.submit(client, *kind) for kind in kinds]
        try:
            until(lambda: len(seen) == 4)
            servers.copy_of_included(tmp_path / "a" / "2")
            shutil.rmtree(tmp_path / "a" / "1")
            until(lambda: len(seen) == 6 or any(one.done() for one in clients))
        finally:
            done.set()
        for one in clients:
            one.result()
        assert {name for name, _, is_new in seen if is_new} == {"a"}
        assert Translator.load(f"{server.address}/2").translate(LINES[:1])[0].text == new[0]
        assert server.rest("/v1/models/a/versions/1")[0] == 404


def test_a_broken_version_leaves_the_old_one_serving(tmp_path, toy_model):
    shutil.copytree(toy_model, tmp_path / "a" / "1")
    with servers.running("-m", tmp_path) as server:
        file = ModelFolder(shutil.copytree(toy_model, tmp_path / ".new")).tflite_file
        file.write_bytes(file.read_bytes()[:1000])
        folder = ModelFolder((tmp_path / ".new").rename(tmp_path / "a" / "2"))
        said = server.process.stderr.readline()
        assert said == f"not loaded: {folder.tflite_file.resolve()} is missing or damaged\n"
        assert server.metric("gnmt_load_faults") == 1
        assert (
            server.open("/v1/models/a:predict", {"inputs": ["Hi"]}).headers["Model-Version"] == "1"
        )

        shutil.copy(ModelFolder(toy_model).tflite_file, folder.tflite_file)
        shutil.copytree(toy_model, tmp_path / "b" / "7")
        until(lambda: (served(server, "a"), served(server, "b")) == ([2], [7]))
        assert server.metric("gnmt_load_faults") == 0

        shutil.rmtree(folder.path)
        shutil.rmtree(tmp_path / "b")
        until(lambda: (served(server, "a"), served(server, "b")) == ([1], []))


def test_a_models_config_has_policies_and_labels_and_is_read_again(tmp_path, toy_model):
    for number in "123":
        shutil.copytree(toy_model, tmp_path / "m" / number)
    (config := tmp_path / "models.config").write_text(
        f"""\ufeff# As TF Serving reads it.\r
        model_config_list {{\r
          config {{ name: "newest" base_path: "{tmp_path}/m" model_platform: "tensorflow" }}
          config {{ name: "two" base_path: "m"
                    model_version_policy {{ latest {{ num_versions: 2 }} }} }}
          config {{ name: "all" base_path: "m" model_version_policy {{ all {{}} }} }}
          config {{
            name: "chosen" base_path: "m"
            model_version_policy {{ specific {{ versions: 1 versions: 3 }} }}
            version_labels {{ key: "stable" value: 1 }}
          }}
        }}""",
        "utf-8",
    )
    with servers.running("-m", config, "-m", "included") as server:
        expected = {"newest": [3], "two": [3, 2], "all": [3, 2, 1], "chosen": [3, 1], "en-fr": [1]}
        assert {name: served(server, name) for name in expected} == expected
        assert served(server, "chosen/labels/stable") == [1]
        config.write_text("")
        until(lambda: server.metric("gnmt_load_faults"))
        assert served(server, "newest") == [3]
        config.write_text('model_config_list { config { name: "other" base_path: "m/2" } }')
        until(lambda: (served(server, "other"), served(server, "newest")) == ([2], []))


def test_what_cannot_be_served_is_named(tmp_path, toy_model):
    (config := tmp_path / "models.config").write_text("model_config_list { confg {} }")
    (empty := tmp_path / "empty").mkdir()
    for models, name, cause in [
        ([toy_model, toy_model.parent], None, "both named 'toy'"),
        ([toy_model, "included"], "x", "--name is for one model"),
        ([toy_model], "a/b", "cannot be a model's name"),
        ([config], None, 'no field named "confg"'),
        ([empty], None, "no exported model in"),
        ([tmp_path / "nowhere"], None, "does not exist"),
    ]:
        with pytest.raises(UserError, match=cause):
            Sources(models, name)()
