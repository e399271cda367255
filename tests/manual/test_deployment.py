"""The Compose and Kubernetes files agree with each other and with the server's config files."""

import re
from pathlib import PurePosixPath

import pytest
import toy
import yaml
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    text_format,
    wrappers_pb2,
)
from tensorflow_serving.config import model_server_config_pb2

from gnmt_tf.formats.limits import MAX_REQUEST_ROWS

SERVING = toy.ROOT / "serving"


def documents(name):
    return list(yaml.safe_load_all((SERVING / name).read_text()))


def of_kind(kind):
    return [found for found in documents("kubernetes.yaml") if found["kind"] == kind]


def flags(arguments):
    parsed = dict(re.fullmatch(r"--(\w+)=(\S+)", argument).groups() for argument in arguments)
    assert len(parsed) == len(arguments)
    return parsed


def parse(name, message):
    return text_format.Parse((SERVING / name).read_text(), message)


def declare(**messages):
    """An instance of the last of `messages`, for the configs tensorflow-serving-api leaves out."""
    wrappers = descriptor_pb2.FileDescriptorProto.FromString(wrappers_pb2.DESCRIPTOR.serialized_pb)
    file = descriptor_pb2.FileDescriptorProto(name="config.proto", dependency=[wrappers.name])
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for number, (field, kind) in enumerate(fields.items(), 1):
            typed = {"type": kind} if kind.startswith("TYPE_") else {"type_name": kind}
            message.field.add(name=field, number=number, label="LABEL_OPTIONAL", **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(wrappers)
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))()


def compose_mounts():
    """Each mount's source and whether it is read-only, by target, with no variable set."""
    mounts = {}
    for volume in COMPOSE["volumes"]:
        if isinstance(volume, str):
            source, target, mode = volume.split(":")
            volume = {"source": source, "target": target, "read_only": mode == "ro"}
        source = re.sub(r"\$\{\w+:-(.*)\}", r"\1", volume["source"])
        mounts[volume["target"]] = SERVING / source, volume["read_only"]
    return mounts


COMPOSE = documents("compose.yaml")[0]["services"]["gnmt"]
(KUSTOMIZATION,) = documents("kustomization.yaml")
(DEPLOYMENT,) = of_kind("Deployment")
TEMPLATE = DEPLOYMENT["spec"]["template"]
POD = TEMPLATE["spec"]
(CONTAINER,) = POD["containers"]
PORTS = {port["name"]: port["containerPort"] for port in CONTAINER["ports"]}
COMPOSE_FLAGS, POD_FLAGS = flags(COMPOSE["command"]), flags(CONTAINER["args"])
CONFIG_FILES = [PurePosixPath(path) for flag, path in POD_FLAGS.items() if flag.endswith("_file")]
REQUEST_SECONDS = int(POD_FLAGS["rest_api_timeout_in_ms"]) / 1000


@pytest.fixture
def model():
    config = parse("models.config", model_server_config_pb2.ModelServerConfig())
    (only,) = config.model_config_list.config
    return only


@pytest.fixture
def batching():
    """Padding and allowed_batch_sizes are not declared, so a file that sets them fails to parse."""
    counts = "max_batch_size max_execution_batch_size max_enqueued_batches num_batch_threads"
    fields = dict.fromkeys([*counts.split(), "batch_timeout_micros"], ".google.protobuf.Int64Value")
    fields["enable_large_batch_splitting"] = ".google.protobuf.BoolValue"
    parsed = parse("batching.config", declare(BatchingParameters=fields))
    return {name: getattr(parsed, name).value for name in fields}


def test_compose_serves_the_included_model(model):
    base = PurePosixPath(model.base_path)
    folder, _ = compose_mounts()[str(base.parent)]
    assert (model.name, model.model_platform) == ("en-fr", "tensorflow")
    assert (folder / base.name / "1" / "saved_model.pb").is_file()


def test_compose_mounts_every_config_file_and_nothing_writable():
    mounts = compose_mounts()
    assert all(source.exists() and read_only for source, read_only in mounts.values())
    for path in CONFIG_FILES:
        assert mounts[str(path)][0] == SERVING / path.name


def test_the_largest_request_is_split_and_fits_in_the_queue(batching):
    rows = batching["max_execution_batch_size"]
    assert all(batching.values())
    assert rows < MAX_REQUEST_ROWS <= batching["max_batch_size"]
    assert rows * batching["max_enqueued_batches"] >= 2 * batching["max_batch_size"]


def test_the_pod_mounts_the_models_and_every_config_file(model):
    volumes = {volume["name"]: volume for volume in POD["volumes"]}
    mounts = CONTAINER["volumeMounts"]
    assert {mount["name"] for mount in mounts} == set(volumes)
    read_only = {
        PurePosixPath(m["mountPath"]): volumes[m["name"]] for m in mounts if m.get("readOnly")
    }
    assert "persistentVolumeClaim" in read_only[PurePosixPath(model.base_path).parent]
    (generated,) = KUSTOMIZATION["configMapGenerator"]
    assert KUSTOMIZATION["resources"] == ["kubernetes.yaml"]
    assert sorted(generated["files"]) == sorted(path.name for path in CONFIG_FILES)
    for path in CONFIG_FILES:
        assert read_only[path.parent]["configMap"]["name"] == generated["name"]


def test_services_reach_the_servers_ports():
    assert (PORTS["grpc"], PORTS["http"]) == (
        int(POD_FLAGS["port"]),
        int(POD_FLAGS["rest_api_port"]),
    )
    services = [service["spec"] for service in of_kind("Service")]
    assert any(service.get("clusterIP") == "None" for service in services)
    for service in services:
        assert service["selector"] == TEMPLATE["metadata"]["labels"]
        assert all(port["port"] == PORTS[port["targetPort"]] for port in service["ports"])


def test_a_stopping_pod_outlasts_its_connections_and_requests():
    channel = dict(pair.split("=") for pair in POD_FLAGS["grpc_channel_arguments"].split(","))
    age = int(channel["grpc.max_connection_age_ms"]) / 1000
    _, sleep = CONTAINER["lifecycle"]["preStop"]["exec"]["command"]
    assert age + REQUEST_SECONDS < int(sleep) < POD["terminationGracePeriodSeconds"]


def test_prometheus_is_sent_to_the_metrics():
    message = declare(
        PrometheusConfig={"enable": "TYPE_BOOL", "path": "TYPE_STRING"},
        MonitoringConfig={"prometheus_config": ".PrometheusConfig"},
    )
    prometheus = parse("monitoring.config", message).prometheus_config
    annotations = TEMPLATE["metadata"]["annotations"]
    assert prometheus.enable
    assert annotations["prometheus.io/path"] == prometheus.path
    assert annotations["prometheus.io/port"] == POD_FLAGS["rest_api_port"]


@pytest.mark.parametrize("probe", ["startupProbe", "readinessProbe", "livenessProbe"])
def test_a_server_with_the_included_model_answers_the_probes(server, probe):
    assert server.rest(CONTAINER[probe]["httpGet"]["path"])[0] == 200
