"""Translate with the SavedModel alone. Needs only tensorflow and tensorflow-text.

usage: python saved_model_example.py VERSION_FOLDER TEXT...
"""

import sys

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the wordpiece op)

model = tf.saved_model.load(sys.argv[1])
result = model.signatures["serving_default"](text=tf.constant(sys.argv[2:]))
for translation, status in zip(
    result["translation"].numpy(), result["status"].numpy(), strict=True
):
    print(f"status {status}" if status else translation.decode())
