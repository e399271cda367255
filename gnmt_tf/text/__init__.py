"""Vocabularies, wordpieces, and the rules for sentences and protected spans."""
