"""Array operations and automata, on TFLite's built-in ops alone."""
