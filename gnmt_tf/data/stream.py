"""The endless series of a run's batches, made off the training thread."""

import concurrent.futures
import functools
import itertools
from typing import Self

import numpy as np

from gnmt_tf.config import Settings
from gnmt_tf.data.batches import Batch, Sentences, batched
from gnmt_tf.data.examples import ExampleMaker
from gnmt_tf.data.mixture import Mixture
from gnmt_tf.data.store import PairStore
from gnmt_tf.errors import UserError
from gnmt_tf.system import native

_PAIRS_IN_A_TASK = 4000
_MOST_THREADS = 8


class BatchStream:
    """Maxi-batches by number. Each follows from its number and the seed, so a run can resume.

    `start` has one made ahead. Leaving the `with` block stops that.
    """

    def __init__(
        self, store: PairStore, mixture: Mixture, examples: ExampleMaker, settings: Settings
    ) -> None:
        self._store, self._mixture, self._examples = store, mixture, examples
        self._settings, self._seed = settings, settings.training.seed
        self._planner = concurrent.futures.ThreadPoolExecutor(1)
        self._workers = concurrent.futures.ThreadPoolExecutor(min(native.cores(), _MOST_THREADS))
        self._made: dict[int, concurrent.futures.Future[list[Batch]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.shutdown(cancel_futures=True)
        self._planner.shutdown(cancel_futures=True)

    def start(self, number: int) -> None:
        """Begin on a maxi-batch, and forget those before the last."""
        self._made = {key: made for key, made in self._made.items() if key >= number - 1}
        if number not in self._made:
            self._made[number] = self._planner.submit(self._make, number)

    def __getitem__(self, number: int) -> list[Batch]:
        self.start(number)
        return self._made[number].result()

    def _make(self, number: int) -> list[Batch]:
        drawn = self._mixture.draw(number)
        tasks = np.array_split(drawn, len(drawn) // _PAIRS_IN_A_TASK + 1)
        parts = self._workers.map(functools.partial(self._task, number), itertools.count(), tasks)
        sources, targets = map(Sentences.joined, zip(*parts, strict=True))
        if not len(sources.lengths):
            most = self._settings.text.max_pieces
            raise UserError(f"every pair is longer than max_pieces={most}")
        random = np.random.default_rng([self._seed, number])
        return batched(sources, targets, self._settings.training.batch_tokens, random)

    def _task(self, number: int, task: int, pairs: np.ndarray) -> list[Sentences]:
        return self._examples(self._store.read(pairs), [self._seed, number, task])
