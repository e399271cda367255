"""Sentences, protected spans and case, as graph ops."""
