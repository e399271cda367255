"""Translate with a gnmt-tf model.tflite alone. Needs only ai-edge-litert and numpy.

usage: python translator.py MODEL.tflite TEXT
"""

import enum
import json
import os
import sys
import threading
from typing import Any, NamedTuple, Self

import numpy as np
from ai_edge_litert.interpreter import Interpreter


class Status(enum.IntEnum):
    """How a translation ended. With `TOO_LONG` and `INVALID_UTF8`, its text is empty."""

    OK = 0
    TOO_LONG = 1
    CUT_SHORT = 2
    INVALID_UTF8 = 3


class Translation(NamedTuple):
    """A translation, with the search's score summed over its sentences."""

    text: str
    score: float
    status: Status
    confidence: float | None
    """From 0 to 1, or None if the model is too old to give one."""


class Translator:
    """One model on one core. Threads may share it: their calls take turns."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        interpreter = Interpreter(os.fspath(path), num_threads=1)
        interpreter.allocate_tensors()  # Older runtimes apply XNNPACK only here.
        self._interpreter: Interpreter | None = interpreter
        self._lock = threading.Lock()

    def translate(self, text: str | bytes) -> Translation:
        """Translate text of any length. Bytes are read as UTF-8."""
        # A lone surrogate is let through, for the model to report.
        source = text.encode(errors="surrogatepass") if isinstance(text, str) else text
        written, start, score, status = bytearray(), 0, 0.0, Status.OK
        with self._lock:
            run = self._open().get_signature_runner("translate")
            confidence = 0.0 if "confidence" in run.get_output_details() else None
            size = int(run.get_input_details()["text"]["shape"][0])
            while start < len(source):
                window = source[start : start + size]
                result = run(
                    text=np.frombuffer(window.ljust(size, b"\0"), np.uint8),
                    length=np.array([len(window)], np.int32),
                )
                step = Status(result["status"].item())
                if step in (Status.TOO_LONG, Status.INVALID_UTF8):
                    return Translation("", 0.0, step, confidence and 0.0)
                if result["consumed"].item() <= 0:
                    raise RuntimeError("the model consumed no text")
                start += result["consumed"].item()
                written += result["translation"][: result["length"].item()].tobytes()
                score += result["score"].item()
                status = max(status, step)
                if confidence is not None:
                    confidence += (result["confidence"] * result["consumed"]).item() / len(source)
        if not source and confidence is not None:
            confidence = 1.0
        return Translation(written.decode(), score, status, confidence)

    def metadata(self) -> dict[str, Any] | None:
        """The model's languages, limits and settings, or None if the file has none."""
        with self._lock:
            if "translation_metadata" not in self._open().get_signature_list():
                return None
            run = self._open().get_signature_runner("translation_metadata")
            return json.loads(run(unused=np.zeros(1, np.int32))["json"].tobytes())

    def close(self) -> None:
        """Free the model, after any call in progress. Later calls raise `ValueError`."""
        with self._lock:
            self._interpreter = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> Interpreter:
        if self._interpreter is None:
            raise ValueError("the translator is closed")
        return self._interpreter


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: python translator.py MODEL.tflite TEXT")
    with Translator(sys.argv[1]) as translator:
        translation = translator.translate(sys.argv[2])
    print(translation.text)
    if translation.status != Status.OK:
        sys.exit(translation.status.name.lower())
