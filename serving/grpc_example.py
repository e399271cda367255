"""Translate on TF Serving or `gnmt-tf serve`. Needs grpcio, protobuf and tf_serving.binpb.

usage: python grpc_example.py HOST:PORT MODEL TEXT...
"""

import sys
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, message_factory

compiled = Path(__file__).with_name("tf_serving.binpb").read_bytes()
messages = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(compiled).file)
address, model, *texts = sys.argv[1:]

text = {
    "dtype": "DT_STRING",
    "tensor_shape": {"dim": [{"size": len(texts)}]},
    "string_val": [one.encode() for one in texts],
}
request = messages["tensorflow.serving.PredictRequest"](
    model_spec={"name": model}, inputs={"text": text}
)
with grpc.insecure_channel(address) as channel:
    predict = channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
    answer = predict(request.SerializeToString(), timeout=30)

outputs = messages["tensorflow.serving.PredictResponse"].FromString(answer).outputs
for translation, status in zip(
    outputs["translation"].string_val, outputs["status"].int_val, strict=True
):
    print(f"status {status}" if status else translation.decode())
