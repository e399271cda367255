"""The networks, as `tf_keras` models."""

from gnmt_tf.models.ensemble import Ensemble
from gnmt_tf.models.gnmt import GNMT
from gnmt_tf.models.network import Network
from gnmt_tf.models.rnn_encdec import RNNEncoderDecoder
from gnmt_tf.models.seq2seq import Seq2Seq

__all__ = ["GNMT", "Ensemble", "Network", "RNNEncoderDecoder", "Seq2Seq"]
