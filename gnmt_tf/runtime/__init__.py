"""`Translator` and the engines under it. The LiteRT and gRPC ones import no TensorFlow."""
