"""The process and the machine: signals, threads, stderr, and starting TensorFlow."""
