import pytest
import toy
from corpora import EN_FR, ENGLISH, FR_EN, FRENCH, GERMAN, PAIRS, REVERSED, read, saved, tsv

from gnmt_tf import UserError
from gnmt_tf.corpus.reader import CorpusFile
from gnmt_tf.data.folder import DataFolder
from gnmt_tf.data.reading import read_pairs, signature


def sides(folder, first, second):
    return [
        saved(folder / name, "\n".join(lines))
        for name, lines in ((first, ENGLISH), (second, FRENCH))
    ]


def test_an_unlabelled_corpus_is_turned_to_the_languages_asked_for(tmp_path, caplog):
    for corpus in saved(tmp_path / "a.tsv", tsv(PAIRS)), sides(tmp_path, "a.src", "a.tgt"):
        assert read(corpus, EN_FR)[0] == PAIRS
        assert not caplog.text
        pairs, report = read(corpus, FR_EN)
        assert pairs == REVERSED
        assert "turned round" in str(report)
        assert read(corpus, columns=(2, 1))[0] == REVERSED
        assert read(corpus, FR_EN, trust_languages=True)[0] == PAIRS
        caplog.clear()


def test_one_known_language_is_enough_to_turn_it(tmp_path):
    cebuano = ["Sayo mosira ang librarya.", "Nagdala unta ta og payong.", "Naa siya sa pantalan."]
    pairs = list(zip(ENGLISH, cebuano, strict=False))
    path = saved(tmp_path / "a.tsv", tsv(pairs))
    assert read(path, ("en", "ceb"))[0] == pairs
    assert read(path, ("ceb", "en"))[0] == [pair[::-1] for pair in pairs]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (list(zip(ENGLISH, GERMAN, strict=True)), {}, "looks like en to de, not en to fr"),
        ([("en", "fr"), *REVERSED], {}, "looks like fr to en, not en to fr"),
        (PAIRS, {"columns": (2, 1)}, "looks like fr to en, not en to fr"),
    ],
)
def test_text_in_other_languages_than_is_said_is_refused(tmp_path, rows, options, message):
    with pytest.raises(UserError, match=f"a.tsv {message}.*--trust-langs"):
        read(path := saved(tmp_path / "a.tsv", tsv(rows)), EN_FR, **options)
    assert len(read(path, EN_FR, trust_languages=True, **options)[0]) == len(PAIRS)


def test_a_few_rows_in_another_language_decide_nothing(tmp_path):
    pairs = [*REVERSED, *toy.PAIRS]
    assert read(saved(tmp_path / "a.tsv", tsv(pairs)), EN_FR)[0] == pairs


def test_corpora_and_the_dev_set_follow_the_first_even_if_it_names_no_languages(tmp_path):
    first = saved(tmp_path / "a.tsv", tsv(toy.PAIRS))
    second = saved(tmp_path / "b.tsv", tsv([FR_EN, *REVERSED]))
    assert read([first, second])[0] == toy.PAIRS + PAIRS
    read_pairs(folder := DataFolder(tmp_path), first, second, None)
    assert list(folder.dev().values()) == [PAIRS]


@pytest.mark.parametrize(
    "names", [("a.en.tok", "a.fr.tok"), ("a_en.txt", "a_fr.txt"), ("eng_Latn.dev", "fra_Latn.dev")]
)
def test_wanted_languages_are_found_anywhere_in_two_names(tmp_path, names):
    assert read(sides(tmp_path, *names), FR_EN, trust_languages=True)[0] == REVERSED


def test_other_options_are_other_inputs(tmp_path):
    path = saved(tmp_path / "a.tsv", tsv(PAIRS))
    plain, same, turned = (
        signature(corpus, (), None) for corpus in (path, CorpusFile(path), CorpusFile(path, (2, 1)))
    )
    assert plain == same != turned


def test_the_commands_options(tmp_path):
    path = saved(tmp_path / "a.tsv", tsv([("Source", "Cible"), *PAIRS]))
    options = "--header", "--columns", "2", "source", "--langs", *EN_FR, "--trust-langs"
    assert toy.gnmt("corpus", path, *options)[:2] == (0, tsv(REVERSED))
