"""Ctrl-C, SIGTERM and SIGHUP, held back until a checkpoint is written."""

import signal
import threading
from typing import Any, Self

from gnmt_tf.process import STOP_SIGNALS


class Interruption:
    """Notes the first signal, and delivers it on exit. A second one acts at once."""

    def __init__(self) -> None:
        self.signal = 0
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        self._restore()
        if self.signal:
            signal.raise_signal(self.signal)

    def _note(self, number: int, _: object) -> None:
        self.signal = number
        self._restore()

    def _restore(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
