"""TF Serving's messages, for the client and the server, without TensorFlow."""
