"""Stores a toy run in today's format, which every later release must open."""

import shutil
import sys
import tempfile
from pathlib import Path

from gnmt_tf.folder import FORMAT_VERSION
from gnmt_tf.workflows.train import train

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent))
import toy  # noqa: E402

with tempfile.TemporaryDirectory() as scratch:
    corpus = toy.write(Path(scratch, "toy.tsv"), toy.PAIRS)
    train(corpus, Path(scratch, "run"), languages=("en", "fr"), settings=toy.RELEASED)
    shutil.make_archive(str(HERE / f"format-{FORMAT_VERSION}"), "xztar", scratch, "run")
