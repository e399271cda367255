"""Google's neural machine translation system, from parallel text to servers and phones."""

from gnmt_tf.errors import UserError
from gnmt_tf.limits import Status
from gnmt_tf.runtime.translation import Translation
from gnmt_tf.runtime.translator import Translator

__all__ = ["Status", "Translation", "Translator", "UserError"]
