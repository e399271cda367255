"""`Translator` and the engines under it. Only the SavedModel engine imports TensorFlow."""
