import pytest

from gnmt_tf.reports import metrics


@pytest.mark.parametrize("language", ["zh", None])
def test_chinese_is_scored_by_characters(language):
    score = metrics.bleu(["我今天想去火车站。"], ["我明天想去火车站。"], language)
    assert "tok:zh" in score.signature
    assert 70 < score.value < 80


def test_every_line_counts():
    references = ["a b c d e", "f g h i j", "k l m n o"]
    hypotheses = ["a b c d e", "z z z z z", "z z z z z"]
    assert metrics.bleu(hypotheses, references, "fr").value == pytest.approx(100 / 3)
    assert metrics.chrf(hypotheses, references).value == pytest.approx(100 / 3)
