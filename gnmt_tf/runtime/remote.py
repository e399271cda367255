"""A model on TF Serving or `gnmt-tf serve`, over gRPC."""

import functools
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import grpc

from gnmt_tf import errors
from gnmt_tf.formats import tensors
from gnmt_tf.formats.locations import Location
from gnmt_tf.formats.messages import PACKAGE, message
from gnmt_tf.formats.signatures import Columns
from gnmt_tf.runtime.dispatch import dispatch

_ADDRESS = re.compile(
    r"grpc(?P<tls>s?)://(?P<host>[^/?#@]+?)(:(?P<port>\d+))?/(?P<name>[^/?#]+)"
    r"(/(?P<version>\d{1,18}))?/?",
    re.IGNORECASE,
)
_KEY_VARIABLE = "GNMT_TF_API_KEY"
_CALLS_AT_ONCE = 8
_RETRIES = {
    "maxAttempts": 5,
    "initialBackoff": "0.2s",
    "maxBackoff": "2s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_SERVICE_CONFIG = {
    "methodConfig": [{"name": [{}], "retryPolicy": _RETRIES}],
    # A name with several addresses, such as a headless Kubernetes service, spreads the calls.
    "loadBalancingConfig": [{"round_robin": {}}],
}
_OPTIONS = [
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.max_receive_message_length", -1),
]
_ERRORS = {
    grpc.StatusCode.NOT_FOUND: errors.ModelNotFoundError,
    grpc.StatusCode.UNAVAILABLE: errors.ServerUnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineError,
    grpc.StatusCode.INVALID_ARGUMENT: errors.RequestRefusedError,
    grpc.StatusCode.FAILED_PRECONDITION: errors.RequestRefusedError,
    grpc.StatusCode.UNAUTHENTICATED: errors.RequestRefusedError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.RequestRefusedError,
}


class RemoteModel:
    """`timeout` is the deadline of each call, retries included. Long input makes several calls."""

    def __init__(self, address: str, timeout: float, ca_file: Location | None) -> None:
        if not (parts := _ADDRESS.fullmatch(address)):
            raise errors.UserError(
                f"{address} is not of the form grpc[s]://HOST:PORT/MODEL[/VERSION]"
            )
        target = f"dns:///{parts['host']}:{parts['port'] or 8500}"
        if parts["tls"]:
            roots = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
            self._channel = grpc.secure_channel(target, roots, _OPTIONS)
        elif ca_file:
            raise errors.UserError(f"{address} is not encrypted: a CA file needs grpcs://")
        else:
            self._channel = grpc.insecure_channel(target, _OPTIONS)
        self._address, self._timeout = address, timeout
        key = os.environ.get(_KEY_VARIABLE, "").strip()
        if not re.fullmatch("[!-~]*", key):
            raise errors.UserError(f"{_KEY_VARIABLE} must be ASCII, without spaces")
        self._metadata = [("authorization", f"Bearer {key}")] if key else []
        self._spec: dict[str, Any] = {"name": unquote(parts["name"])}
        if parts["version"]:
            self._spec["version"] = {"value": int(parts["version"])}
        request = message("GetModelMetadataRequest")
        self._call(
            "GetModelMetadata", request(model_spec=self._spec, metadata_field=["signature_def"])
        )

    def run(self, signature: str, inputs: Columns) -> Columns:
        """A signature's outputs, for one row or more."""
        predict = functools.partial(self._predict, signature)
        return dispatch(predict, inputs, threads=_CALLS_AT_ONCE)

    def _predict(self, signature: str, inputs: Columns) -> Columns:
        response = self._call("Predict", tensors.predict_request(signature, inputs, **self._spec))
        return {name: tensors.read(tensor) for name, tensor in response.outputs.items()}

    def _call(self, method: str, request: Any) -> Any:
        call = self._channel.unary_unary(f"/{PACKAGE}.PredictionService/{method}")
        try:
            answer = call(request.SerializeToString(), self._timeout, self._metadata)
        except grpc.RpcError as error:
            cause = " ".join(f"{error.code().name}: {error.details()}".split())
            if error.code() == grpc.StatusCode.UNAUTHENTICATED:
                cause += f": set {_KEY_VARIABLE}"
            raise _ERRORS.get(error.code(), errors.ServerError)(
                f"{self._address}: {cause}"
            ) from None
        return message(f"{method}Response").FromString(answer)
