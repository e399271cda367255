"""A model folder as it was when it was read: it may be deleted or replaced while it is served."""

import dataclasses
from typing import Any, Self

from gnmt_tf.folder import ModelFolder


@dataclasses.dataclass(frozen=True)
class Snapshot(ModelFolder):
    """Holds the metadata and the .tflite, which is empty if there is none."""

    stored: dict[str, Any]
    tflite: bytes

    @classmethod
    def of(cls, folder: ModelFolder) -> Self:
        """Read and verify them."""
        tflite = folder.read_tflite() if folder.tflite_file.exists() else b""
        return cls(folder.path, folder.metadata(), tflite)

    def metadata(self) -> dict[str, Any]:
        return self.stored

    def read_tflite(self) -> bytes:
        return self.tflite
