"""The `tf_keras` layers that the networks are made of."""

from gnmt_tf.layers.attention import AdditiveAttention, DotAttention
from gnmt_tf.layers.dropout import Dropout
from gnmt_tf.layers.embedding import Embedding
from gnmt_tf.layers.gru_cell import GRUCell
from gnmt_tf.layers.linear import Linear
from gnmt_tf.layers.lstm_cell import ClippedLSTMCell, LSTMCell
from gnmt_tf.layers.maxout import Maxout
from gnmt_tf.layers.ranges import Clip
from gnmt_tf.layers.readout import Readout
from gnmt_tf.layers.recurrent import Bidirectional, Recurrent
from gnmt_tf.layers.residual import Residual
from gnmt_tf.layers.softmax import SoftmaxLayer

__all__ = [
    "AdditiveAttention",
    "Bidirectional",
    "Clip",
    "ClippedLSTMCell",
    "DotAttention",
    "Dropout",
    "Embedding",
    "GRUCell",
    "LSTMCell",
    "Linear",
    "Maxout",
    "Readout",
    "Recurrent",
    "Residual",
    "SoftmaxLayer",
]
