import pytest
from translators import asked, saying, translated


def srt(*cues, seconds=2):
    times = "00:00:{:02},000 --> 00:00:{:02},900"
    return "".join(
        f"{n + 1}\n{times.format(n * seconds, n * seconds + 1)}\n{cue}\n\n"
        for n, cue in enumerate(cues)
    )


@pytest.mark.parametrize(
    ("cues", "sentences"),
    [
        (["I bought a\nred", "car.", "It is fast."], ["I bought a red car.", "It is fast."]),
        (["Ask Mr...", "well, ask him."], ["Ask Mr... well, ask him."]),
        (["- Who is it\n- Me and", "my dog."], ["Who is it", "Me and my dog."]),
        (["We saw the new", "New York", "The end"], ["We saw the new New York", "The end"]),
        (["[music]", "Hello"], ["[music]", "Hello"]),
        (["♪ la la ♪", "♪ oh oh ♪"], ["la la", "oh oh"]),
        (["{\\an8}<i>I am</i>\n<i>not</i>", "<i>here.</i>"], ["I am not here."]),
        (["JOHN: Count to\n10", "now."], ["Count to 10 now."]),
    ],
)
def test_sentences_are_translated_whole(cues, sentences):
    assert asked(srt(*cues), "srt") == sentences


def test_a_long_pause_ends_a_sentence():
    assert asked(srt("Paris", "London", seconds=20), "srt") == ["Paris", "London"]


@pytest.mark.parametrize(
    ("cues", "answer", "result"),
    [
        (["aa aa\naa aa", "aa aa"], "un un bb bb cc cc", ["un un\nbb bb", "cc cc"]),
        (["aaa aaa", "aaa aaa"], "Oui, il est bien ici", ["Oui,", "il est bien ici"]),
        (["<i>a</i>", "<i>b</i>"], "Où vas-tu ?", ["<i>Où</i>", "<i>vas-tu ?</i>"]),
        (["- a b", "c d"], "我很累了", ["- 我很", "累了"]),
        (["thank", "you"], "merci", ["merci", "merci"]),
        (["go"], "a --> b\n\nc", ["a -> b c"]),
    ],
)
def test_a_sentence_is_shared_among_its_cues(cues, answer, result):
    assert translated(srt(*cues), "srt", saying(answer)) == srt(*result)


def test_webvtt_changes_only_in_its_cues_text():
    layout = (
        "WEBVTT a title\n\nSTYLE\n::cue {{ color: red }}\n\nNOTE a note\n\n"
        "first cue\n00:01.000 --> 00:02.000 align:start\n<v Ann>{0} &amp; <c.loud>{0}</c></v>\n\n"
        "00:02.000 --> 00:03.000\n<v Bob>{0} <00:02.500>&lt;{0}\n"
    )
    assert translated(layout.format("dog"), "vtt") == layout.format("DOG")
