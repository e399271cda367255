"""Sequence-level knowledge distillation (Kim and Rush 2016): teachers, and the pairs they write."""
