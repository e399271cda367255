"""The .tflite's signatures, on one LiteRT interpreter."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from more_itertools import chunked, interleave

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import MAX_BEAM, MAX_ROW_BYTES, Status
from gnmt_tf.formats.signatures import DEFAULT, SEARCH_DEFAULTS, SEARCH_VIEWS, Columns
from gnmt_tf.system import process

_BATCH_BYTES = 300
"""A single text shorter than this is quicker without the batch signature."""
_TYPES = {int: np.int32, float: np.float32, bool: np.bool_}


class LiteWorker:
    """One interpreter. It serves one thread at a time."""

    def __init__(self, folder: ModelFolder, content: bytes | None = None) -> None:
        """`content` is the folder's .tflite, if that has been read."""
        content = content or folder.read_tflite()
        try:
            with process.silenced():
                self._interpreter = Interpreter(model_content=content, num_threads=1)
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
        # Models from earlier releases lack the later signatures.
        own = self._interpreter.get_signature_list()
        self._batches = "translate_batch" in own
        self.signatures = {DEFAULT, *(SEARCH_VIEWS if "translate_search" in own else ())}
        self.signatures |= {"score"} if "translation_score" in own else set()

    def details(self) -> dict[str, tuple[dict[str, Any], dict[str, Any]]]:
        """LiteRT's description of the inputs and outputs of each of the file's own signatures."""
        names = self._interpreter.get_signature_list()
        runners = {name: self._interpreter.get_signature_runner(name) for name in names}
        return {k: (r.get_input_details(), r.get_output_details()) for k, r in runners.items()}

    def run(self, signature: str, inputs: Columns) -> Columns:
        """As the SavedModel's signature of this name, for one row or more."""
        if signature == "score":
            rows = list(interleave(inputs["source"], inputs["target"]))
            return {k: v.tolist() for k, v in self._call("translation_score", rows).items()}
        texts = inputs["text"]
        if view := SEARCH_VIEWS.get(signature):
            options = {name: [value] * len(texts) for name, value in view.fixed.items()} | inputs
            outputs = self._search(texts, options)
            return {name: outputs[name] for name in view.outputs if name in outputs}
        if self._batches and (len(texts) > 1 or len(texts[0]) >= _BATCH_BYTES):
            return self.translate_batch(texts)
        return self.translate_each(texts)

    def translate_batch(self, texts: Sequence[bytes]) -> Columns:
        """`serving_default`, by one call of `translate_batch`."""
        out = self._call("translate_batch", texts)
        written = _cut(out["translation"], out["lengths"])
        return {"translation": written} | _figures(out, "score", "confidence", "status")

    def translate_each(self, texts: Sequence[bytes]) -> Columns:
        """`serving_default`, by calling `translate` on each text."""
        columns = map(list, zip(*map(self._translate, texts), strict=True))
        named = zip(("translation", "score", "confidence", "status"), columns, strict=True)
        return {name: column for name, column in named if name in self._outputs}

    def _search(self, texts: Sequence[bytes], options: Columns) -> Columns:
        arrays: dict[str, Any] = {
            k: np.array(options[k], _TYPES[type(v)]) for k, v in SEARCH_DEFAULTS.items()
        }
        out = self._call("translate_search", texts, **arrays)
        n = out["scores"].shape[1]
        written, room = _cut(out["translations"], out["lengths"]), MAX_BEAM - n
        links: list[list[bytes]] = [[] for _ in texts]
        for row, *offsets in out["alignment"].tolist():
            links[row].append(b"%d:%d-%d:%d" % tuple(offsets))
        return {
            "translation": written[::n],
            "score": out["scores"][:, 0].tolist(),
            "alignment": list(map(b" ".join, links)),
            "translations": [row + [b""] * room for row in chunked(written, n)],
            "scores": [row + [0.0] * room for row in out["scores"].tolist()],
            **_figures(out, "count", "confidence", "status"),
        }

    def _call(self, signature: str, texts: Sequence[bytes], **options: Any) -> dict[str, Any]:
        texts = [text[: MAX_ROW_BYTES + 1] for text in texts]
        return self._interpreter.get_signature_runner(signature)(
            text=np.frombuffer(b"".join(texts), np.uint8),
            lengths=np.array(list(map(len, texts)), np.int32),
            **options,
        )

    def _translate(self, text: bytes) -> tuple[bytes, float, float, int]:
        """Call `translate` until the text is consumed. Confidence is the mean over its bytes."""
        if len(text) > MAX_ROW_BYTES:
            return b"", 0.0, 0.0, int(Status.TOO_LONG)
        interpreter, size = self._interpreter, len(text)
        translation, score, confidence, status = b"", 0.0, float(not text), 0
        while text:
            window = text[: self._size]
            buffer = np.frombuffer(window.ljust(self._size), np.uint8)
            interpreter.set_tensor(self._inputs["text"], buffer)
            interpreter.set_tensor(self._inputs["length"], np.array([len(window)], np.int32))
            interpreter.invoke()
            outputs = {name: interpreter.get_tensor(index) for name, index in self._outputs.items()}
            written = outputs.pop("translation")
            result = {name: value.item() for name, value in outputs.items()}
            status = max(status, result["status"])
            if status == Status.INVALID_UTF8:
                return b"", 0.0, 0.0, status
            translation += written[: result["length"]].tobytes()
            score += result["score"]
            confidence += result.get("confidence", 0) * result["consumed"] / size
            text = text[result["consumed"] :]
        return translation, score, confidence, status


def _figures(outputs: dict[str, np.ndarray], *names: str) -> Columns:
    """Models of the formats before 5 give no confidence."""
    return {name: outputs[name].tolist() for name in names if name in outputs}


def _cut(written: np.ndarray, lengths: np.ndarray) -> list[bytes]:
    return list(map(io.BytesIO(written.tobytes()).read, lengths.ravel().tolist()))
