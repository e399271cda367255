"""What the commands do, as calls. TensorFlow starts only when one of them needs it."""

from gnmt_tf.corpus.reader import CorpusFile
from gnmt_tf.server.listen import serve
from gnmt_tf.workflows.corpus import read_corpus
from gnmt_tf.workflows.distill import distill
from gnmt_tf.workflows.evaluate import evaluate
from gnmt_tf.workflows.export import export
from gnmt_tf.workflows.inspect import inspect
from gnmt_tf.workflows.prepare import prepare
from gnmt_tf.workflows.score import rerank, score
from gnmt_tf.workflows.train import refine, train
from gnmt_tf.workflows.tune import tune

__all__ = [
    "CorpusFile",
    "distill",
    "evaluate",
    "export",
    "inspect",
    "prepare",
    "read_corpus",
    "refine",
    "rerank",
    "score",
    "serve",
    "train",
    "tune",
]
