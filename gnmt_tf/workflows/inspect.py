"""What an exported model is, read without TensorFlow."""

from pathlib import Path
from typing import Any

from gnmt_tf.config import Settings
from gnmt_tf.folder import ModelFolder, stored_version
from gnmt_tf.formats.locations import Location
from gnmt_tf.formats.messages import dimensions, read_signatures, type_name
from gnmt_tf.reports.summary import summary
from gnmt_tf.runtime.interpreter import LiteWorker

_SHAPE = ("architecture", "segmenter", "units", "encoder_layers", "decoder_layers")


def inspect(model: Location | None = None) -> dict[str, Any]:
    """The facts about a model folder, a run's newest export or the included model, for JSON."""
    folder = ModelFolder.find(model)
    folder.verify()
    metadata = folder.metadata()
    settings = Settings().flat() | metadata["settings"]
    served = {
        name: {
            side: [_spelled(key, type_name(x.dtype), dimensions(x)) for key, x in sorted(named)]
            for side, named in (("in", one.inputs.items()), ("out", one.outputs.items()))
        }
        for name, one in read_signatures(folder.path).items()
    }
    lite = {
        name: {
            side: [
                _spelled(key, x["dtype"].__name__, x["shape_signature"]) for key, x in named.items()
            ]
            for side, named in zip(("in", "out"), details, strict=True)
        }
        for name, details in (
            LiteWorker(folder).details() if folder.tflite_file.exists() else {}
        ).items()
    }
    return {
        "path": str(folder.path),
        "name": folder.name,
        "version": folder.version,
        **summary(metadata, stored_version(folder.metadata_file)),
        "network": {key: settings[key] for key in _SHAPE},
        "bytes": {
            "saved_model": _size(folder.path) - _size(folder.extras),
            "tflite": _size(folder.tflite_file),
            "folder": _size(folder.path),
        },
        "saved_model_signatures": served,
        "tflite_signatures": lite,
    }


def _spelled(name: str, dtype: str, shape: list[int]) -> str:
    return f"{name} {dtype}[{' x '.join('?' if size < 0 else str(size) for size in shape)}]"


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
