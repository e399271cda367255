"""Text to text, as graph ops: the text rules around a search."""
