"""Compares a .tflite's translations on another platform with Python's on this machine."""

import runpy
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gnmt_tf.corpus.references import read_lines
from gnmt_tf.folder import ModelFolder, languages_of
from gnmt_tf.reports.metrics import bleu

ROOT = Path(__file__).resolve().parent.parent
WRAPPER = ROOT / "serving/device/translator.py"
MIN_EQUAL = 0.95
MAX_BLEU_GAP = 0.3


class Timed(NamedTuple):
    """One line's translation, and how long it took."""

    text: str
    seconds: float


class Agreement:
    """A model and a sample of a test set, taken evenly. Python translates it on one thread."""

    def __init__(self, model: str, source: Path, reference: Path, lines: int) -> None:
        folder = ModelFolder.find(model)
        pairs = list(zip(read_lines(source), read_lines(reference), strict=True))
        sample = pairs[:: max(len(pairs) // lines, 1)][:lines]
        self.sources, self._references = map(list, zip(*sample, strict=True))
        self.tflite = folder.tflite_file.resolve()
        self._language = (languages_of(folder.metadata()) or (None, None))[1]
        self._python = []
        with runpy.run_path(str(WRAPPER))["Translator"](self.tflite) as translator:
            translator.translate(self.sources[0])
            for line in self.sources:
                began = time.perf_counter()
                text = translator.translate(line).text
                self._python.append(Timed(text, time.perf_counter() - began))

    def report(self, platforms: dict[str, Sequence[Timed]]) -> bool:
        """Print a table, and say whether every platform is close enough to Python."""
        print("| Platform | Lines equal to Python's | BLEU | Median ms a line | Mean ms a line |")
        print("|---|---|---|---|---|")
        expected, close = self._bleu(self._python), True
        for name, results in ({"Python": self._python} | platforms).items():
            equal = sum(a.text == b.text for a, b in zip(results, self._python, strict=True))
            score, times = self._bleu(results), [1000 * result.seconds for result in results]
            print(
                f"| {name} | {equal} of {len(results)} | {score:.2f} "
                f"| {statistics.median(times):,.1f} | {statistics.mean(times):,.1f} |"
            )
            close &= equal >= MIN_EQUAL * len(results) and abs(score - expected) <= MAX_BLEU_GAP
        verdict = "Met" if close else "Missed"
        print(f"\n{verdict}: {MIN_EQUAL:.0%} of lines equal, and BLEU within {MAX_BLEU_GAP}.")
        return close

    def _bleu(self, results: Sequence[Timed]) -> float:
        return bleu([result.text for result in results], self._references, self._language).value
