"""Requests that TF Serving runs before it serves a version: a signature's first call is slow."""

from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from gnmt_tf.protocol.messages import message
from gnmt_tf.protocol.tensors import predict_request
from gnmt_tf.signatures import DEFAULT, SEARCH_DEFAULTS, SEARCH_VIEWS, Columns


def write_warm_up(path: Path, texts: Sequence[bytes]) -> None:
    """One request for each signature that takes text."""
    rows, options = list(texts), SEARCH_DEFAULTS | {"n_best": 2, "align": True}
    calls: dict[str, Columns] = {DEFAULT: {"text": rows}, "score": {"source": rows, "target": rows}}
    for name, view in SEARCH_VIEWS.items():
        calls[name] = {"text": rows} | {key: [options[key]] * len(rows) for key in view.options}
    with tf.io.TFRecordWriter(str(path)) as file:
        for call in calls.items():
            log = message("PredictionLog")(predict_log={"request": predict_request(*call)})
            file.write(log.SerializeToString(deterministic=True))
