"""Runs a job from `lower.py` on JAX's device. It needs neither TensorFlow nor this package.

A step has 4,000 small kernels, so it gains from CUDA graphs. Set `XLA_FLAGS` to

    --xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0 --xla_gpu_graph_min_graph_size=1
    --xla_gpu_enable_command_buffer=+WHILE,+CUBLASLT --xla_gpu_command_buffer_unroll_loops=true
"""

import collections
import concurrent.futures
import itertools
import json
import lzma
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.extend
import numpy as np
import typer

_EOS = 2
_REPORTS = 10
_EARLY = 0.6
"""No epoch that is read after this share of the run has the early corpora."""
State = dict[str, jax.Array]
jax.config.update("jax_enable_x64", True)  # for the optimiser's count of steps


class Step:
    """The training step for one shape and phase, compiled."""

    def __init__(self, job: Path, program: dict[str, Any]) -> None:
        self._read, self._written = program["read"], program["written"]
        self._executable = jax.extend.backend.get_backend().compile_and_load(
            (job / program["file"]).read_text(),
            jax.devices()[:1],
            jax.extend.backend.get_compile_options(1, 1),
        )

    def __call__(self, state: State, arguments: list[jax.Array]) -> jax.Array:
        """Update `state`, whose old arrays are used up, and return the loss."""
        results = self._executable.execute([*arguments, *(state[name] for name in self._read)])
        state.update({name: results[place] for name, place in self._written.items()})
        return results[0]


class Buckets:
    """Pairs, each padded to the narrowest shape that holds it."""

    def __init__(self, files: list[Path], programs: list[dict[str, Any]]) -> None:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            packed = b"".join(pool.map(lzma.decompress, map(Path.read_bytes, files)))
        ids = np.frombuffer(packed, ">u2").astype(np.uint16)
        ends = (np.flatnonzero(ids == _EOS) + 1).astype(np.int32)
        lengths = np.diff(ends, prepend=0).reshape(-1, 2)
        starts, left = ends.reshape(-1, 2) - lengths, np.ones(len(lengths), bool)
        self._rows, self._pairs = [program["rows"] for program in programs], []
        for widths in (program["widths"] for program in programs):
            left &= ~(own := left & (lengths <= widths).all(axis=1))
            windows = np.lib.stride_tricks.sliding_window_view(np.pad(ids, (0, 256)), 256)
            self._pairs.append(
                [
                    windows[:, :width][starts[own, side]]
                    * (np.arange(width) < lengths[own, side, None])
                    for side, width in enumerate(widths)
                ]
            )

    def epoch(self, random: np.random.Generator) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """The number of a shape, sources and targets. A last batch is filled with blank rows."""
        batches = [
            (shape, chosen)
            for shape, (rows, (sources, _)) in enumerate(zip(self._rows, self._pairs, strict=True))
            if (count := len(sources))
            for chosen in np.array_split(random.permutation(count), -(-count // rows))
        ]
        for shape, chosen in (batches[index] for index in random.permutation(len(batches))):
            blank = [(0, self._rows[shape] - len(chosen)), (0, 0)]
            source, target = (np.pad(x[chosen], blank).astype(np.int32) for x in self._pairs[shape])
            source[len(chosen) :, 0] = _EOS
            yield shape, source, target


class Job:
    """Compiles on every core while the pairs are read."""

    def __init__(self, path: Path) -> None:
        described = json.loads((path / "job.json").read_bytes())
        self._path, self._quantize = path, described["settings"]["quantize"]
        self.schedule = np.array(described["schedule"], np.float32)
        self._shapes, self._int8 = (
            [program for program in described["programs"] if program["quantized"] == quantized]
            for quantized in (False, True)
        )
        self._pool = concurrent.futures.ThreadPoolExecutor(32)
        self._steps = [self._pool.submit(Step, path, program) for program in self._shapes]
        self._uses = collections.Counter[Path]()
        self._next = self._pool.submit(self._read, "train", "early")
        self.dev = Buckets([next(path.glob("epoch-*/dev.ids.xz"))], self._shapes)

    def _read(self, *names: str) -> Buckets:
        """The least used of the epochs, which may be added to while the job runs."""
        folder = min(sorted(self._path.glob("epoch-*"), reverse=True), key=self._uses.__getitem__)
        self._uses[folder] += 1
        files = (file for name in names for file in folder.glob(f"{name}*.ids.xz"))
        return Buckets(sorted(files), self._shapes)

    def _epoch(self, done: float) -> Buckets:
        ready, names = self._next.result(), ["train", "early"] if done < _EARLY else ["train"]
        self._next = self._pool.submit(self._read, *names)
        return ready

    def step(self, shape: int, quantized: bool = False) -> Step:
        """Waits until it is compiled."""
        return self._steps[shape + len(self._shapes) * quantized].result()

    def dev_loss(self, state: State) -> float:
        """The smoothed loss of a piece: that of steps with no rate or dropout, on a copy."""
        copy, total, pieces = jax.tree.map(jax.numpy.copy, state), 0.0, 0
        still = [np.int32(0), np.float32(0), self.schedule[-1, 1], *np.zeros(2, np.float32)]
        for shape, source, target in self.dev.epoch(np.random.default_rng(0)):
            loss = self.step(shape)(copy, jax.device_put([source, target, *still]))
            total += float(loss) * np.count_nonzero(target)
            pieces += np.count_nonzero(target)
        return total / pieces

    def train(self, seconds: float, reports: int = _REPORTS) -> None:
        """Follow the schedule by the clock. Each report rewrites `trained.npz`."""
        self._steps += [self._pool.submit(Step, self._path, program) for program in self._int8]
        state = jax.device_put(dict(np.load(self._path / "first.npz")))
        print(f"dev loss {self.dev_loss(state):.4f}", flush=True)
        done, random = 0.0, np.random.default_rng(0)
        epochs = (self._epoch(done) for _ in itertools.count())
        batches = itertools.chain.from_iterable(pairs.epoch(random) for pairs in epochs)
        ready = ((x, jax.device_put(sides), np.count_nonzero(sides[1])) for x, *sides in batches)
        host, saver = (concurrent.futures.ThreadPoolExecutor(1) for _ in range(2))
        waiting, began, pieces, reported = host.submit(next, ready), time.monotonic(), 0, 0
        for number in itertools.count():
            (shape, sides, size), waiting = waiting.result(), host.submit(next, ready)
            done = min((time.monotonic() - began) / seconds, 1)
            now = [np.interp(done, np.linspace(0, 1, len(x)), x) for x in self.schedule.T]
            scalars = jax.device_put([np.int32(number), *map(np.float32, now)])
            quantized = done > 1 - self._quantize
            loss, pieces = self.step(shape, quantized)(state, sides + scalars), pieces + size
            if int(done * reports) > reported:
                reported, losses = int(done * reports), (loss, self.dev_loss(state))
                message = "{:.0%}: step {}, {:,} pieces, loss {:.3f}, dev loss {:.4f}"
                print(message.format(done, number, pieces, *losses), flush=True)
                facts = {"step": number, "minutes": round(seconds * done / 60, 2)}
                own = {name: x for name, x in state.items() if not name.startswith("optimizer/")}
                saved = saver.submit(
                    self._save, jax.device_get(own), facts | {"quantized": quantized}
                )
                if done == 1:
                    saved.result()
                    break

    def _save(self, values: dict[str, np.ndarray], facts: dict[str, Any]) -> None:
        np.savez(self._path / "saving.npz", facts=json.dumps(facts), **values)
        (self._path / "saving.npz").replace(self._path / "trained.npz")


def main(job: Path, minutes: float = 15) -> None:
    """Train, and leave the weights in the job's `trained.npz`."""
    Job(job).train(60 * minutes)


if __name__ == "__main__":
    typer.run(main)
