"""The trainer, with its objectives, optimisers and teachers."""
