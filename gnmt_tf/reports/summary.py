"""What a model's users need to know of it: `inspect` shows this, and the .tflite holds it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from gnmt_tf.config import Settings
from gnmt_tf.folder import FORMAT_VERSION
from gnmt_tf.formats import limits


def summary(metadata: Mapping[str, Any], format_version: int = FORMAT_VERSION) -> dict[str, Any]:
    """The short form of a model folder's metadata."""
    return {
        "format_version": format_version,
        "languages": metadata["languages"],
        "limits": {
            "row_bytes": limits.MAX_ROW_BYTES,
            "tflite_input_bytes": limits.LITE_INPUT_BYTES,
            "tflite_output_bytes": limits.LITE_OUTPUT_BYTES,
            "beam": limits.MAX_BEAM,
        },
        "search": dataclasses.asdict(Settings.from_stored(metadata["settings"]).search),
        "training": metadata["training"],
        "networks": len(metadata.get("members", ())) or 1,
        "glossary_terms": len(metadata["glossary"]),
    }
