"""What changes over a run, as functions of its progress from 0 to 1."""

from typing import Any, NamedTuple

from gnmt_tf.config import Settings, TrainingSettings


class Scheduled(NamedTuple):
    """What one step is trained with: numbers, or tensors inside the graph."""

    learning_rate: Any
    delta: Any
    dropout: Any = 1.0
    """The share of the model's dropout rate that applies."""


def progress(settings: TrainingSettings, *, steps: float, seconds: float, epochs: float) -> float:
    """The share of the run's budget that has been used."""
    limits = [(steps, settings.steps), (seconds, 60 * settings.minutes)]
    return max((used / limit for used, limit in limits if limit), default=epochs / settings.epochs)


def scheduled(settings: Settings, done: float, epochs: float) -> Scheduled:
    """The values once this share of the run, and this many passes over the corpus, are done."""
    recipe = settings.training
    dropout = min(epochs / recipe.dropout_epochs, 1.0) ** 2 if recipe.dropout_epochs else 1.0
    return Scheduled(_learning_rate(recipe, done), _delta(settings, done), dropout)


def _learning_rate(settings: TrainingSettings, done: float) -> float:
    """A linear rise, a plateau, and a linear fall to zero."""
    rising = done / settings.warmup if settings.warmup else 1.0
    falling = (1 - done) / settings.decay if settings.decay else 1.0
    return settings.learning_rate * max(min(rising, falling, 1.0), 0.0)


def _delta(settings: Settings, done: float) -> float:
    """It falls to its final value over the first half of the run (section 6)."""
    first, last = settings.training.initial_clip, settings.model.clip
    return last + max(first - last, 0.0) * max(1 - 2 * done, 0.0)
