"""Vocabularies, the segmenters that turn clean text into ids, and the lexical table."""
