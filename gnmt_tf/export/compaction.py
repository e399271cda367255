"""Rewrites a .tflite without the megabytes that no runtime needs."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_ALIGNMENT = 16
"""Of a tensor's data, as the schema asks."""


class _SharingBuilder(flatbuffers.Builder):
    """Writes equal vectors once. The converter repeats a matrix's scales in every subgraph."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._written: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        if (key := (x.dtype.str, x.tobytes())) not in self._written:
            if x.dtype == np.uint8:
                self.Prep(_ALIGNMENT, x.size)
            self._written[key] = super().CreateNumpyVector(x)
        return self._written[key]


def compacted(model: schema.ModelT) -> bytes:
    """The model's file. Only the signatures' inputs and outputs keep their names."""
    filled = [index for index, buffer in enumerate(model.buffers) if buffer.data is not None]
    places = {index: place for place, index in enumerate(filled, start=1)}
    model.buffers = [schema.BufferT(), *(model.buffers[index] for index in filled)]
    for entry in model.metadata:
        entry.buffer = places[entry.buffer]
    signatures = {signature.subgraphIndex for signature in model.signatureDefs}
    for number, subgraph in enumerate(model.subgraphs):
        named = {*subgraph.inputs, *subgraph.outputs} if number in signatures else ()
        for index, tensor in enumerate(subgraph.tensors):
            tensor.buffer = places.get(tensor.buffer, 0)
            if index not in named:
                tensor.name = None
            if tensor.quantization and tensor.quantization.scale is None:
                tensor.quantization = None
    builder = _SharingBuilder(sum(len(buffer.data) for buffer in model.buffers[1:]))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
