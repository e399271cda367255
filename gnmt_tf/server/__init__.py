"""`gnmt-tf serve`: TF Serving's gRPC and REST protocols, over the int8 runtime."""
