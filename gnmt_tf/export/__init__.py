"""The SavedModel, the .tflite and the fixed-point model, and their check."""
