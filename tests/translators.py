"""Stand-ins for a translator, whose output is known."""

import re

from gnmt_tf.documents import translate_document

STAND_IN = re.compile(r"(<(?:/|br )?g+\d+/?>|\{g+\d+\})")


def shout(texts):
    return [text.upper() for text in texts]


def saying(*answers):
    """Gives these answers in turn, whatever it is asked."""
    return lambda texts: list(answers[: len(texts)])


def translated(text, format, translate=shout, languages=("en", "fr")):
    return translate_document(text.encode(), format, translate, languages).decode()


def asked(data, format, languages=("en", "fr")):
    """What the translator is given."""
    seen = []
    data = data if isinstance(data, bytes) else data.encode()
    translate_document(data, format, lambda texts: seen.extend(texts) or texts, languages)
    return seen
