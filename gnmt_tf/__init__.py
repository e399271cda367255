"""Google's neural machine translation system, from parallel text to servers and phones."""

from gnmt_tf.errors import (
    DeadlineError,
    ModelNotFoundError,
    RequestRefusedError,
    ServerError,
    ServerUnavailableError,
    UserError,
)
from gnmt_tf.formats.limits import Status
from gnmt_tf.runtime.translation import Link, PairScore, Translation
from gnmt_tf.runtime.translator import Translator

__all__ = [
    "DeadlineError",
    "Link",
    "ModelNotFoundError",
    "PairScore",
    "RequestRefusedError",
    "ServerError",
    "ServerUnavailableError",
    "Status",
    "Translation",
    "Translator",
    "UserError",
]
