"""Parallel text: reading, cleaning and splitting. Everything here yields strings."""
