"""Keras layers: cells, residual stacks and attention."""
