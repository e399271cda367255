"""From pairs of strings to checkpoints."""
