"""`gnmt-tf serve`: TF Serving's and LibreTranslate's protocols, over the int8 runtime."""

HOST, PORT, REST_PORT = "127.0.0.1", 8500, 8501
QUEUE = 256
TIMEOUT = 120.0
