import pytest

from gnmt_tf.corpus.identification import identify


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The last train to the coast has already left.", "en"),
        ("Le dernier train pour la côte est déjà parti.", "fr"),
        ("DER LETZTE ZUG AN DIE KÜSTE IST SCHON ABGEFAHREN.", "de"),
        ("海岸行きの最終列車はもう出ました。", "ja"),
    ],
)
def test_a_sentence_is_identified(text, language):
    best = identify(text)[0]
    assert best.language == language
    assert best.confidence > 0.5


@pytest.mark.parametrize("text", ["", "12 345", "\udc80"])
def test_what_has_no_words_gets_no_confidence(text):
    assert identify(text)[0].confidence < 0.2


def test_a_choice_among_given_languages_keeps_their_spelling():
    guesses = identify("Bonjour", among=["eng", "fr-CA", "tlh"])
    assert [guess.language for guess in guesses] == ["fr-CA", "eng", "tlh"]
    assert sum(guess.confidence for guess in guesses) == pytest.approx(1)
    assert guesses[-1].confidence == 0
