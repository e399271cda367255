"""CPU time to read a corpus's rows, beside that of splitting its lines on tabs in plain Python."""

import argparse
import time
from pathlib import Path

from gnmt_tf.corpus.reader import Corpus


def main() -> None:
    """Print the best of three runs of each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="an uncompressed TSV file")
    corpus = parser.parse_args().corpus
    readers = {
        "split": lambda: (line.split("\t") for line in corpus.open(encoding="utf-8")),
        "Corpus": lambda: Corpus(corpus),
    }
    for name, read in readers.items():
        seconds = []
        for _ in range(3):
            start, rows = time.process_time(), sum(1 for _ in read())
            seconds.append(time.process_time() - start)
        print(f"{name}: {rows / min(seconds):,.0f} rows a second")


if __name__ == "__main__":
    main()
