import subprocess
import sys
from importlib import resources

import numpy as np
import pytest
import tensorflow as tf
import toy
from hypothesis import given
from hypothesis import strategies as st
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    model_service_pb2,
    prediction_log_pb2,
    prediction_service_pb2,
)
from tensorflow_serving.config import model_server_config_pb2

from gnmt_tf.formats import tensors
from gnmt_tf.formats.messages import SERVICES, message

SERVING = toy.ROOT / "serving"


def test_both_compiled_copies_are_of_todays_proto(tmp_path):
    compiled = tmp_path / "tf_serving.binpb"
    # In this process, its copy of protobuf would clash with TensorFlow 2.20's.
    protoc = [sys.executable, "-m", "grpc_tools.protoc"]
    subprocess.run([*protoc, f"-I{SERVING}", f"-o{compiled}", "tf_serving.proto"], check=True)
    for folder in (SERVING, resources.files("gnmt_tf.formats")):
        assert (folder / compiled.name).read_bytes() == compiled.read_bytes()


def assert_part_of(ours, theirs):
    for field in ours.fields:
        other = theirs.fields_by_name[field.name]
        assert (field.number, field.type) == (other.number, other.type), field.full_name
        if field.message_type:
            assert_part_of(field.message_type, other.message_type)
        for value in field.enum_type.values if field.enum_type else ():
            assert value.number == other.enum_type.values_by_name[value.name].number


def test_every_method_and_field_is_tf_servings():
    for module in (prediction_service_pb2, model_service_pb2):
        [theirs] = module.DESCRIPTOR.services_by_name.values()
        for method in SERVICES[theirs.name].methods:
            other = theirs.methods_by_name[method.name]
            assert method.full_name == other.full_name
            assert_part_of(method.input_type, other.input_type)
            assert_part_of(method.output_type, other.output_type)
    for theirs in (
        get_model_metadata_pb2.SignatureDefMap,
        prediction_log_pb2.PredictionLog,
        saved_model_pb2.SavedModel,
        model_server_config_pb2.ModelServerConfig,
    ):
        assert_part_of(message(theirs.__name__).DESCRIPTOR, theirs.DESCRIPTOR)


VALUES = [st.binary(), st.booleans(), st.integers(-(2**31), 2**31 - 1), st.floats(0, 9, width=32)]


@given(rows=st.one_of(st.lists(values, min_size=1) for values in VALUES))
def test_tensors_agree_with_tensorflows_in_both_directions(rows):
    theirs = tf.make_tensor_proto(np.array(rows, object) if isinstance(rows[0], bytes) else rows)
    assert tensors.read(message("Tensor").FromString(theirs.SerializeToString())) == rows
    tensors.write(ours := message("Tensor")(), rows)
    assert tf.make_ndarray(theirs.FromString(ours.SerializeToString())).tolist() == rows


def test_a_short_list_repeats_its_last_value_and_a_long_one_is_refused():
    tensor = message("Tensor")(
        dtype="DT_INT32", tensor_shape={"dim": [{"size": 3}]}, int_val=[1, 2]
    )
    assert tensors.read(tensor) == [1, 2, 2]
    tensor.int_val.extend([3, 4])
    with pytest.raises(ValueError, match="4 values"):
        tensors.read(tensor)
