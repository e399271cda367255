"""What changes over a run, as functions of its progress from 0 to 1."""

import math
from typing import Any, NamedTuple

from gnmt_tf.config import Settings, TrainingSettings


class Scheduled(NamedTuple):
    """What one step is trained with: numbers, or tensors inside the graph."""

    learning_rate: Any
    delta: Any
    dropout: Any = 1.0
    """The share of the model's dropout rate that applies."""
    replay: Any = 0.0
    """Above 0, the step imitates the starting model, and its loss has this weight."""


class Phase(NamedTuple):
    """What makes a step a different graph."""

    sgd: bool = False
    quantized: bool = False


def progress(settings: TrainingSettings, *, steps: float, seconds: float, epochs: float) -> float:
    """The share of the run's budget that has been used."""
    limits = [(steps, settings.steps), (seconds, 60 * settings.minutes)]
    return max((used / limit for used, limit in limits if limit), default=epochs / settings.epochs)


def phase(settings: TrainingSettings, done: float, step: int) -> Phase:
    """The phase once this share of the run, and this many steps, are done."""
    sgd = settings.optimizer == "sgd" or _changed_to_sgd(settings, step)
    return Phase(sgd, settings.quantize > 0 and done >= 1 - settings.quantize)


def scheduled(settings: Settings, done: float, epochs: float, step: int) -> Scheduled:
    """The values once this share of the run, these passes over the corpus and steps are done."""
    recipe = settings.training
    peak = recipe.sgd_rate if _changed_to_sgd(recipe, step) else recipe.learning_rate
    dropout = min(epochs / recipe.dropout_epochs, 1.0) ** 2 if recipe.dropout_epochs else 1.0
    dropout = 0.0 if recipe.samples else dropout  # section 8.5
    return Scheduled(peak * _share_of_peak(recipe, done), _delta(settings, done), dropout)


def _changed_to_sgd(settings: TrainingSettings, step: int) -> bool:
    return 0 < settings.sgd_after <= step


def _share_of_peak(settings: TrainingSettings, done: float) -> float:
    """A linear rise, a plateau, and a fall."""
    rising = done / settings.warmup if settings.warmup else 1.0
    falling = min(max((1 - done) / settings.decay, 0.0), 1.0) if settings.decay else 1.0
    if settings.halvings:
        falling = 0.5 ** math.ceil(settings.halvings * (1 - falling))
    return min(rising, falling)


def _delta(settings: Settings, done: float) -> float:
    """The clipping bound, which falls to its final value over half of the run (section 6)."""
    first, last = settings.training.initial_clip, settings.model.clip
    return last + max(first - last, 0.0) * max(1 - 2 * done, 0.0)
