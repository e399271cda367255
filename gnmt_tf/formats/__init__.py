"""What is stored or sent: signatures, limits, checkpoints, TF Serving's messages, atomic writes."""
