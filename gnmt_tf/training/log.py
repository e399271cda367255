"""What a run records as it goes: `log.jsonl`, and events for TensorBoard."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from gnmt_tf.formats import atomic
from gnmt_tf.training.run import Run

_SAMPLES = 8


class TrainingLog:
    """Appends to the run's records."""

    def __init__(self, run: Run) -> None:
        self._log, self._writer = run.log, tf.summary.create_file_writer(str(run.tensorboard))

    def numbers(self, step: int, **values: float) -> None:
        """Add a point to each named curve."""
        with self._writer.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(name, value)

    def evaluation(self, result: Mapping[str, Any], rows: Sequence[tuple[str, str, str]]) -> None:
        """Record a score, with the same few translations each time."""
        before = self._log.read_text() if self._log.exists() else ""
        with atomic.publish(self._log) as staged:
            staged.write_text(f"{before}{json.dumps(result)}\n")
        rows = rows[:: -(-len(rows) // _SAMPLES)]
        samples = (f"source: {s}\nreference: {r}\nmodel: {ours}" for s, r, ours in rows)
        self.numbers(result["step"], dev_bleu=result["dev_bleu"])
        with self._writer.as_default(result["step"]):
            # TensorBoard reads Markdown, where indented text stays as it is.
            tf.summary.text("translations", textwrap.indent("\n\n".join(samples), "    "))
        self._writer.flush()
