"""What changes over a run, as functions of its progress from 0 to 1."""

from gnmt_tf.config import Settings, TrainingSettings


def progress(settings: TrainingSettings, *, steps: float, seconds: float, epochs: float) -> float:
    """The share of the run's budget that has been used."""
    limits = [(steps, settings.steps), (seconds, 60 * settings.minutes)]
    return max((used / limit for used, limit in limits if limit), default=epochs / settings.epochs)


def learning_rate(settings: TrainingSettings, done: float) -> float:
    """A linear rise, a plateau, and a linear fall to zero."""
    rising = done / settings.warmup if settings.warmup else 1.0
    falling = (1 - done) / settings.decay if settings.decay else 1.0
    return settings.learning_rate * max(min(rising, falling, 1.0), 0.0)


def clip(settings: Settings, done: float) -> float:
    """delta: it falls to its final value over the first half of the run (section 6)."""
    first, last = settings.training.initial_clip, settings.model.clip
    return last + max(first - last, 0.0) * max(1 - 2 * done, 0.0)
