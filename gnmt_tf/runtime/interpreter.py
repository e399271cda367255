"""The .tflite's signatures, on one LiteRT interpreter."""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from gnmt_tf import native
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.limits import MAX_ROW_BYTES, Status
from gnmt_tf.runtime.translation import Translation, translations

_BATCH_BYTES = 300
"""Less text than this is quicker without the batch signature."""


class LiteWorker:
    """One interpreter. It serves one thread at a time."""

    def __init__(self, folder: ModelFolder) -> None:
        try:
            with native.silenced():
                self._interpreter = Interpreter(str(folder.tflite_file), num_threads=1)
                self._interpreter.allocate_tensors()
            runner = self._interpreter.get_signature_runner("translate")
        except (ValueError, RuntimeError) as error:
            raise UserError(f"{folder.tflite_file} is missing or damaged") from error
        # The signature runner would resize and reallocate on every call, so it only lends names.
        inputs, outputs = runner.get_input_details(), runner.get_output_details()
        self._size = int(inputs["text"]["shape"][0])
        self._inputs, self._outputs = (
            {name: detail["index"] for name, detail in details.items()}
            for details in (inputs, outputs)
        )
        # Format 1 has no batch signature.
        self._batches = "translate_batch" in self._interpreter.get_signature_list()

    def translate(self, texts: Sequence[bytes]) -> list[Translation]:
        """The best translation of each text, which is the same by either signature."""
        if self._batches and sum(map(len, texts)) >= _BATCH_BYTES:
            return self.together(texts)
        return list(map(self.alone, texts))

    def together(self, texts: Sequence[bytes]) -> list[Translation]:
        """By one call of `translate_batch`."""
        texts = [text[: MAX_ROW_BYTES + 1] for text in texts]
        out = self._interpreter.get_signature_runner("translate_batch")(
            text=np.frombuffer(b"".join(texts), np.uint8),
            lengths=np.array(list(map(len, texts)), np.int32),
        )
        written = np.split(out["translation"], np.cumsum(out["lengths"])[:-1])
        return translations(map(np.ndarray.tobytes, written), out["score"], out["status"])

    def alone(self, text: bytes) -> Translation:
        """By `translate`, called until the text is consumed."""
        if len(text) > MAX_ROW_BYTES:
            return Translation("", 0.0, Status.TOO_LONG)
        interpreter, translation, score, status = self._interpreter, b"", 0.0, Status.OK
        while text:
            window = text[: self._size]
            buffer = np.frombuffer(window.ljust(self._size), np.uint8)
            interpreter.set_tensor(self._inputs["text"], buffer)
            interpreter.set_tensor(self._inputs["length"], np.array([len(window)], np.int32))
            interpreter.invoke()
            result = {name: interpreter.get_tensor(index) for name, index in self._outputs.items()}
            status = max(status, Status(result["status"].item()))
            if status == Status.INVALID_UTF8:
                return Translation("", 0.0, status)
            translation += result["translation"][: result["length"].item()].tobytes()
            score += result["score"].item()
            text = text[result["consumed"].item() :]
        return Translation(translation.decode(), score, status)
