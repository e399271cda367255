"""The int8 .tflite on LiteRT, with one interpreter for each busy core."""

import os
import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from more_itertools import iter_except

from gnmt_tf import native
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.limits import MAX_ROW_BYTES, Status
from gnmt_tf.runtime.translation import Translation


class _Worker:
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

    def translate(self, text: bytes) -> Translation:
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


class LiteEngine:
    """Spreads texts over threads. It is safe to call from several at once."""

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        self._folder = folder
        self._threads = threads or _cores()
        self._pool = ThreadPoolExecutor(self._threads)
        self._idle = queue.LifoQueue[_Worker]()
        self._idle.put(_Worker(folder))

    def translate(self, texts: Sequence[bytes]) -> list[Translation]:
        """The best translation of each text."""
        results: dict[int, Translation] = {}
        # Threads take from the end, so the longest go first and all finish at about one time.
        waiting = sorted(enumerate(texts), key=lambda item: len(item[1]))
        helpers = min(self._threads, len(texts)) - 1
        jobs = [self._pool.submit(self._work, waiting, results) for _ in range(helpers)]
        try:
            self._work(waiting, results)
        finally:
            waiting.clear()
        for job in jobs:
            job.result()
        return [results[index] for index in range(len(texts))]

    def _work(self, waiting: list[tuple[int, bytes]], results: dict[int, Translation]) -> None:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = _Worker(self._folder)
        for index, text in iter_except(waiting.pop, IndexError):
            results[index] = worker.translate(text)
        self._idle.put(worker)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
