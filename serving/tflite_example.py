"""Translate with the .tflite alone. Needs only ai-edge-litert and numpy.

usage: python tflite_example.py MODEL.tflite TEXT
"""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter

translate = Interpreter(sys.argv[1]).get_signature_runner("translate")
size = translate.get_input_details()["text"]["shape"][0]

text, translation = sys.argv[2].encode(), b""
while text:
    window = text[:size]
    result = translate(
        text=np.frombuffer(window.ljust(size), np.uint8), length=np.array([len(window)], np.int32)
    )
    if result["status"][0]:
        sys.exit(f"status {result['status'][0]}")
    translation += result["translation"][: result["length"][0]].tobytes()
    text = text[result["consumed"][0] :]
print(translation.decode())
