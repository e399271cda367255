"""Beam search and forced scoring, as graph ops over any model's `step`."""
