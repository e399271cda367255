"""Times contestants in turns, so that a change in the machine's speed falls on all alike.

Each lives in its own process, which gives its peak memory and keeps their thread pools apart.
"""

import dataclasses
import multiprocessing
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Self

from more_itertools import divide
from processes import peak_megabytes

TURNS = 5
_function: Callable[[Any], Any]


@dataclasses.dataclass
class Timing:
    """A contestant's total time, and the result of each call."""

    seconds: float = 0.0
    results: list[Any] = dataclasses.field(default_factory=list)


class Contest:
    """`makers` build each contestant's function, which is first called on `warm_up`."""

    def __init__(self, makers: Mapping[str, Callable[[], Any]], warm_up: Sequence[Any]) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._workers = {
            name: ProcessPoolExecutor(1, spawn, _start, (make,)) for name, make in makers.items()
        }
        self.time(warm_up)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.shutdown()

    def time(self, calls: Sequence[Any]) -> dict[str, Timing]:
        """Call every function on each of `calls`."""
        timings = {name: Timing() for name in self._workers}
        for turn in map(list, divide(TURNS, calls)):
            for name, worker in self._workers.items():
                seconds, results = worker.submit(_timed, turn).result()
                timings[name].seconds += seconds
                timings[name].results += results
        return timings

    def peak_megabytes(self, name: str) -> float:
        """The most memory that a contestant has held so far."""
        return self._workers[name].submit(_peak_megabytes).result()


def _start(make: Callable[[], Any]) -> None:
    global _function
    _function = make()


def _timed(calls: list[Any]) -> tuple[float, list[Any]]:
    began = time.perf_counter()
    results = list(map(_function, calls))
    return time.perf_counter() - began, results


def _peak_megabytes() -> float:
    return peak_megabytes(Path("/proc/self/status").read_text())
