"""The text-to-text graph, and the SavedModel and .tflite made from it."""
