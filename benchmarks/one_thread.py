"""The .tflite as an app uses it: one interpreter on one thread, in a process without gnmt-tf."""

import re
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "serving" / "device"))
from translator import Translator


def _peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main(model: str, *texts: str) -> None:
    """usage: python one_thread.py MODEL.tflite TEXT_FILE..."""
    before, began = _peak_megabytes(), time.perf_counter()
    translator = Translator(model)
    loaded = time.perf_counter()
    translator.translate("The door is open.")
    first = time.perf_counter() - loaded
    print(f"{Path(model).stat().st_size / 1e6:.1f} MB; loads in {1000 * (loaded - began):.0f} ms")
    print(f"first line {1000 * first:.1f} ms")
    for text in texts:
        seconds = []
        for line in Path(text).read_text("utf-8").split("\n")[:-1]:
            began = time.perf_counter()
            translator.translate(line)
            seconds.append(time.perf_counter() - began)
        median, slow = 1000 * np.percentile(seconds, [50, 99])
        print(f"{text}: median {median:.1f} ms, 99th percentile {slow:.1f} ms")
    print(f"peak {_peak_megabytes():.0f} MB, of which {before:.0f} before the model was opened")


if __name__ == "__main__":
    main(*sys.argv[1:])
