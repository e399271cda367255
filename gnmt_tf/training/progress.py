"""Loss, speed and time left: a bar on a terminal, and a line now and then in a log."""

import collections
import logging
import time
from typing import Self

import tqdm

log = logging.getLogger(__name__)

_RECENT_STEPS = 50
_LOG_SECONDS = 30
_FORMAT = "training {percentage:3.0f}%|{bar}| {remaining} left{postfix}"


class ProgressBar:
    """Follows a run's progress from `done` to 1."""

    def __init__(self, done: float) -> None:
        self._initial = min(done, 1.0)
        self._bar = tqdm.tqdm(
            total=1.0, initial=self._initial, bar_format=_FORMAT, smoothing=0, disable=None
        )
        self._began = self._logged = self._last = time.monotonic()
        self._recent = collections.deque[tuple[float, int, float]](maxlen=_RECENT_STEPS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    @property
    def loss(self) -> float:
        """The mean for each piece over the latest steps."""
        pieces = sum(pieces for _, pieces, _ in self._recent)
        return sum(loss * pieces for loss, pieces, _ in self._recent) / max(pieces, 1)

    def record(self, loss: float, pieces: int) -> None:
        """Count a step that has just ended."""
        now = time.monotonic()
        self._recent.append((loss, pieces, now - self._last))
        self._last = now

    def move_to(self, done: float, step: int) -> None:
        """Show the present state."""
        pieces = sum(pieces for _, pieces, _ in self._recent)
        speed = pieces / (sum(seconds for _, _, seconds in self._recent) or 1)
        text = f"step {step}, loss {self.loss:.3f}, {speed:,.0f} tokens/s"
        done, now = min(done, 1.0), time.monotonic()
        if not self._bar.disable:
            self._bar.set_postfix_str(text, refresh=False)
            self._bar.update(done - self._bar.n)
        elif done == 1 or now - self._logged >= _LOG_SECONDS:
            self._logged = now
            style = {"bar_format": _FORMAT, "postfix": text, "initial": self._initial}
            log.info("%s", tqdm.tqdm.format_meter(done, 1.0, now - self._began, **style))
