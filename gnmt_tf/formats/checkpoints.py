"""Checkpoints: one .npz file each, replaced atomically."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gnmt_tf.errors import reading
from gnmt_tf.formats import atomic

_NOTES = "notes.json"


class Checkpoint(NamedTuple):
    """Arrays by name, and whatever else was saved with them."""

    arrays: dict[str, np.ndarray]
    notes: dict[str, Any]


def save(
    path: Path, variables: Mapping[str, Any], notes: Mapping[str, Any], previous: Path | None = None
) -> None:
    """Write the variables' values and JSON notes. The file that was there becomes `previous`."""
    arrays = {name: variable.numpy() for name, variable in variables.items()}
    arrays[_NOTES] = np.array(json.dumps(notes))
    with atomic.publish(path) as staged:
        np.savez(staged, **arrays)
        if previous and path.exists():
            atomic.flush(staged)
            path.replace(previous)


def load(path: Path) -> Checkpoint:
    """Read what `save` wrote."""
    with reading(path), np.load(path) as stored:
        arrays = dict(stored)
        notes = json.loads(str(arrays.pop(_NOTES)))
    return Checkpoint(arrays, notes)
